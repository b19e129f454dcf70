// Where a step's pictures go, and the name and format that each gets.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "codec/image/format.h"
#include "codec/tar/compression.h"
#include "pipeline/plan/path_template.h"
#include "pipeline/step/item.h"

namespace facemill::pipeline {

class Sink;
struct SinkServices;

struct Destination {
  /// How the pictures lie in the file system.
  enum class Kind : std::uint8_t {
    files,   ///< A file for each picture: a folder or a template.
    file,    ///< One picture.
    stream,  ///< On stdout: a picture, the pictures of a pipe or a clip in a row, or a video.
    tar,     ///< `names` gives the members.
    stack,   ///< The rows of one .npy file.
    sheets,  ///< Cells on pages that `names` numbers, or on one sheet if it has no fields.
  };

  struct Place {
    std::string path;                     ///< Or the member of a tar.
    std::optional<image::Format> format;  ///< None for a tensor.
  };

  /// Makes the sink of one link of the chain. Throws UsageError if a file is in the way.
  using OpenSink = std::unique_ptr<Sink>(const SinkServices& services, std::size_t link);

  Kind kind = Kind::files;
  OpenSink* open = nullptr;
  PathTemplate names{""};
  std::string path;    ///< Where there is one file.
  std::string folder;  ///< Holds all that is written; empty for the current one.
  std::optional<image::Format> format;
  std::string video_extension;                  ///< What --format asks for on stdout, if that is a video.
  Compression compression = Compression::none;  ///< Of a tar.
  int quality = 0;
  int shard = 0;
  bool per_face = false;  ///< These two tell what the step makes.
  Content makes = Content::photo;
  bool has_sidecars = false;
  int max_samples = 0;  ///< Of each part of a tar; 0 if it has only one.
  PathTemplate parts{""};
  /// The earlier link whose tar this is too. Our members then have `field` before their extensions.
  std::optional<std::size_t> joins;
  std::string field;

  std::string path_of_part(std::size_t part) const {
    return max_samples == 0 ? path : parts.fill({.shard = shard, .part = part});
  }

  /// `of` lacks `ext` and `shard`. Throws InputError if the name asks for a format that cannot be written.
  Place place(PathTemplate::Values of, Content content, image::Format source) const;
  /// Whether the frames of this clip go into videos here, and not into pictures.
  bool takes_video(const Record& clip) const;
  /// The path of such a video, or its member in a tar. On stdout only its extension counts.
  std::string place_video(const Record& clip, std::optional<int> track, std::string_view person) const;
  bool goes_by_person() const { return names.has(PathTemplate::Field::person); }

  bool takes_one_picture() const { return kind == Kind::file || kind == Kind::stream; }
  /// Whether it is one file that grows with every record.
  bool grows() const { return (kind == Kind::tar && !joins) || kind == Kind::stack; }
};

/// Why `path` cannot name such a picture; empty if it can.
std::string objection_to(std::string_view path, bool tensor, std::optional<image::Format> wanted);

}  // namespace facemill::pipeline
