// -o, --format and --quality, which each step has for itself.
#pragma once

#include "pipeline/plan/plan.h"
#include "steps/options/arguments.h"

namespace facemill::cli {

inline const auto output_option =
    option::text({"--output", "DIR|FILE|TEMPLATE",
                  "Where this step's pictures go: a folder, a picture or video file, a .tar, .tar.gz or "
                  ".tar.zst, a .npy, - for "
                  "stdout, or a template "
                  "with {dir}, {file}, {stem}, {face}, {frame}, {track}, {person}, {ext}, {shard} and {part}",
                  "", "-o"});
/// Gives the word in lower case, if it is a format of pictures or of a stream.
std::optional<std::string> parse_format(std::string_view word);
inline const Option<std::string> format_option{
    {"--format", "jpg|jpeg|png|webp|tif|tiff|bmp|tar|tar.gz|tar.zst|ts|mkv|nut|y4m|mp4",
     "The pictures' format, instead of the input's; or with -o -, the tar or the video on stdout"},
    parse_format};
inline const auto metadata_option =
    option::list({"--keep-metadata", "KIND,...",
                  "Also write the photo's date, copyright, caption or panorama, from this step on"});
inline const auto quality_option =
    option::integer({"--quality", "N", "For JPEG and WebP, 1 to 100", "95"}, 1, 100);

inline const auto sidecar_option =
    option::flag("--sidecar", "Write a .json beside each picture, with its faces in its own coordinates");

Options output_options();

/// `keep`, and what the step's --keep-metadata adds.
image::Keep read_kept_metadata(const Arguments& arguments, image::Keep keep);

/// What is known of a step's pictures before there are any.
struct Yield {
  pipeline::Content content = pipeline::Content::photo;
  bool per_face = false;
  bool cells = false;
  std::optional<image::Format> format;  ///< The only one that the step allows.
};

/// Throws UsageError.
pipeline::Destination read_destination(const Arguments& arguments, const Yield& yield, int shard,
                                       int shard_count);

/// The path of a file that a run writes only one of. Throws UsageError if other shards would write it too.
std::string path_of_run_file(std::string_view option, const std::string& text, int shard, int shard_count);

}  // namespace facemill::cli
