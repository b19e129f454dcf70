#include "codec/tar/tar.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "codec/image/format.h"
#include "codec/tar/libarchive.h"
#include "codec/video/clip.h"
#include "core/error.h"
#include "core/paths.h"
#include "core/system/file.h"
#include "core/text.h"

namespace facemill::pipeline {
namespace {

/// Whether it reads like "seg", "depth_map" or "view2", as the fields of WebDataset's samples do.
bool is_field_name(std::string_view text) {
  const std::string_view word = text.substr(0, text.find_last_not_of("0123456789") + 1);
  return !word.empty() && text.size() - word.size() <= 2 &&
         word.find_first_not_of("abcdefghijklmnopqrstuvwxyz_-") == std::string_view::npos;
}

}  // namespace

std::string_view sample_key(std::string_view member) {
  return member.substr(0, member.find('.', member.size() - file_of(member).size() + 1));
}

std::string_view sample_suffix(std::string_view member) {
  return member.substr(std::min(sample_key(member).size() + 1, member.size()));
}

bool is_named_like_a_picture(const TarMember& member) {
  return image::format_of_extension(extension_of(member.name)).has_value();
}

std::string_view side_suffix(const TarMember& side, std::string_view picture) {
  const bool same_stem = without_extension(side.name) == without_extension(picture) &&
                         !is_field_name(without_extension(sample_suffix(picture)));
  return same_stem ? extension_of(side.name) : sample_suffix(side.name);
}

Role role_of(const TarMember& member) {
  if (image::format_of_extension(sample_suffix(member.name))) return Role::plain_picture;
  if (!is_named_like_a_picture(member))
    return video::is_named_like_a_clip(member.name) ? Role::clip : Role::other;
  const std::string field = lower_case(sample_suffix(member.name));
  constexpr std::array annotations{"mask", "seg", "label", "depth", "alpha", "matte", "normal"};
  const auto is_named = [&](const char* word) { return field.find(word) != std::string::npos; };
  return std::ranges::any_of(annotations, is_named) ? Role::annotation : Role::picture;
}

const TarMember& picture_of(const TarSample& sample) {
  return *std::ranges::min_element(sample, {}, role_of);
}

bool are_separate_photos(const TarSample& members) {
  std::size_t pictures = 0;
  bool all_fields = true;
  for (const TarMember& member : members) {
    const std::string_view suffix = sample_suffix(member.name);
    if (suffix.find('.') == std::string_view::npos) return false;
    if (!is_named_like_a_picture(member)) continue;
    ++pictures;
    all_fields = all_fields && is_field_name(without_extension(suffix));
  }
  return pictures > 1 && !all_fields;
}

Blob TarMember::contents_in(const std::string& tar) const {
  return contents ? *contents : Blob(std::make_shared<const File>(File::to_read(tar)), offset, size);
}

TarEncoder::TarEncoder() : archive_(archive_write_new(), archive_write_free) {
  const auto collect = [](archive* /*handle*/, void* target, const void* data, std::size_t size) {
    Bytes& encoded = *static_cast<Bytes*>(target);
    const ByteView bytes(static_cast<const std::uint8_t*>(data), size);
    encoded.insert(encoded.end(), bytes.begin(), bytes.end());
    return static_cast<la_ssize_t>(size);
  };
  // GNU's format takes names of any length and any bytes.
  archive_write_set_format_gnutar(archive_.get());
  archive_write_set_bytes_per_block(archive_.get(), 0);
  archive_write_open(archive_.get(), &encoded_, nullptr, collect, nullptr);
}

TarEncoder::~TarEncoder() = default;

ByteView TarEncoder::member(const std::string& name, ByteView contents) {
  encoded_.clear();
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                       archive_entry_free);
  archive_entry_copy_pathname(entry.get(), name.c_str());
  archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
  archive_entry_set_size(entry.get(), static_cast<la_int64_t>(contents.size()));
  if (archive_write_header(archive_.get(), entry.get()) < ARCHIVE_WARN ||
      (!contents.empty() && archive_write_data(archive_.get(), contents.data(), contents.size()) < 0) ||
      archive_write_finish_entry(archive_.get()) < ARCHIVE_WARN) {
    throw FatalError(fmt::format("cannot put {} in a tar: {}", name, cause_in(*archive_)));
  }
  return encoded_;
}

Bytes TarEncoder::trailer() { return Bytes(2 * tar_block_bytes); }

}  // namespace facemill::pipeline
