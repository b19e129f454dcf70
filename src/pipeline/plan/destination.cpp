#include "pipeline/plan/destination.h"

#include <fmt/format.h>

#include <algorithm>

#include "codec/video/clip.h"
#include "core/cure.h"
#include "core/error.h"
#include "core/paths.h"

namespace facemill::pipeline {

namespace {

/// What has the extension of a clip's container. A clip from a pipe has it only in its name.
const std::string& file_of_clip(const Record& clip) {
  if (!clip.member.empty()) return clip.member;
  return video::is_named_like_a_clip(clip.path) ? clip.path : clip.name;
}

/// WebDataset takes all from a member's first dot for its extension.
void keep_one_dot(std::string& member, std::string_view extension) {
  const auto stem = member.end() - static_cast<std::ptrdiff_t>(file_of(member).size());
  std::replace(stem, member.end() - static_cast<std::ptrdiff_t>(extension.size() + 1), '.', '_');
}

}  // namespace

std::string objection_to(std::string_view path, bool tensor, std::optional<image::Format> wanted) {
  const std::optional<image::Format> named = image::format_of_extension(extension_of(path));
  if (tensor && (named || video::is_named_like_a_clip(path))) return "tensors are written as .npy";
  if (!tensor && has_extension(path, "npy"))
    return "pictures are not tensors; add '+ normalize' to make some";
  if (named && image::written_as(*named) != *named) {
    return fmt::format("{} is read but not written; use .jpg, .png or .{{ext}}", image::name_of(*named));
  }
  if (named && wanted && *named != *wanted) {
    return with_cure(fmt::format("the extension is not that of {}", image::name_of(*wanted)),
                     Cure::match_format);
  }
  return {};
}

bool Destination::takes_video(const Record& clip) const {
  const bool has_the_same_frames = !format && !per_face && makes == Content::photo;
  // Unasked, a video goes only where its clip came from: out of a pipe into one, and out of a tar into one.
  if (kind == Kind::stream)
    return !video_extension.empty() || (has_the_same_frames && &file_of_clip(clip) == &clip.name);
  if (kind == Kind::tar) return has_the_same_frames && !clip.member.empty() && !joins && !has_sidecars;
  if (kind != Kind::files && kind != Kind::file) return false;
  if (video::is_named_like_a_clip(names.fill({}))) return true;
  return has_the_same_frames && !names.has(PathTemplate::Field::frame) &&
         video::is_named_like_a_clip(place_video(clip, {}, {}));
}

std::string Destination::place_video(const Record& clip, std::optional<int> track,
                                     std::string_view person) const {
  const std::string_view extension = extension_of(file_of_clip(clip));
  if (kind == Kind::stream)
    return fmt::format("stdout.{}", video_extension.empty() ? extension : video_extension);
  std::string filled =
      names.fill({.name = clip.name, .ext = extension, .shard = shard, .person = person, .track = track});
  if (kind == Kind::tar) keep_one_dot(filled, extension);
  return filled;
}

Destination::Place Destination::place(PathTemplate::Values of, Content content, image::Format source) const {
  const std::string_view name = of.name;
  const bool tensor = content == Content::tensor;
  const image::Format usual =
      format.value_or(content == Content::photo ? image::written_as(source) : image::Format::png);
  const bool spelled = image::format_of_extension(extension_of(name)) == usual && !format;
  const std::string_view extension = tensor    ? "npy"
                                     : spelled ? extension_of(name)
                                               : image::extension_of(usual);
  of.ext = extension;
  of.shard = shard;
  std::string filled = names.fill(of);
  if (video::is_named_like_a_clip(names.fill({})) || !video_extension.empty())
    throw InputError("unwritable", fmt::format("{}: only a clip can be written as a video", filled));
  if (kind == Kind::tar) {
    keep_one_dot(filled, extension);
    if (joins) filled.insert(filled.size() - extension.size(), field + '.');
  }
  if (const std::string objection = objection_to(filled, tensor, format); !objection.empty()) {
    throw InputError("unwritable", fmt::format("{}: {}", filled, objection));
  }
  if (tensor) return {filled};
  return {filled, image::format_of_extension(extension_of(filled)).value_or(usual)};
}

}  // namespace facemill::pipeline
