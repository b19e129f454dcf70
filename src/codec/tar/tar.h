// WebDataset shards: tar files in which neighbours whose names agree up to the first dot form a sample.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/bytes.h"
#include "core/system/blob.h"

struct archive;

namespace facemill::pipeline {

constexpr std::size_t tar_block_bytes = 512;

struct TarMember {
  std::string name;
  std::uint64_t offset = 0;  ///< Of its contents, in a plain tar file.
  std::uint64_t size = 0;
  std::optional<Blob> contents;  ///< They come with a member that cannot be read again from there.

  /// Throws InputError.
  Blob contents_in(const std::string& tar) const;
};

using TarSample = std::vector<TarMember>;

/// "a/x" and "seg.png" of the member "a/x.seg.png".
std::string_view sample_key(std::string_view member);
std::string_view sample_suffix(std::string_view member);

/// What a member is named like, from the likeliest to be its sample's picture or clip to the least likely.
enum class Role : std::uint8_t { plain_picture, picture, clip, annotation, other };
Role role_of(const TarMember& member);

/// Whether the dots are only part of photos' names, as in "Screenshot at 10.15.30.png". In a real sample,
/// some member has a plain extension, or the pictures are told apart by field names.
bool are_separate_photos(const TarSample& members);

/// The member that is the sample's picture or clip: the first with the likeliest role.
const TarMember& picture_of(const TarSample& sample);

bool is_named_like_a_picture(const TarMember& member);
/// What sets a side file's name apart from its picture's.
std::string_view side_suffix(const TarMember& side, std::string_view picture);

/// Turns files into the bytes that stand for them in a tar, the same ones every time.
class TarEncoder {
 public:
  TarEncoder();
  TarEncoder(const TarEncoder&) = delete;
  TarEncoder& operator=(const TarEncoder&) = delete;
  ~TarEncoder();

  /// Valid until the next call.
  ByteView member(const std::string& name, ByteView contents);
  static Bytes trailer();

 private:
  Bytes encoded_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

}  // namespace facemill::pipeline
