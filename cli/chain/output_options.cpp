#include "cli/chain/output_options.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/terminal.h"
#include "codec/video/clip.h"
#include "core/error.h"
#include "core/keywords.h"
#include "core/paths.h"
#include "core/text.h"
#include "pipeline/sinks/registry.h"

namespace facemill::cli {

namespace {

using pipeline::Destination;
using pipeline::PathTemplate;
using Kind = Destination::Kind;

const pipeline::Container* container_for(std::string_view path) {
  const auto* found =
      std::ranges::find_if(pipeline::containers, [&](const auto& known) { return known.is_named_so(path); });
  return found == pipeline::containers.end() ? nullptr : found;
}

bool has_known_extension(std::string_view path) {
  return image::format_of_extension(extension_of(path)) || container_for(path) != nullptr ||
         video::is_named_like_a_clip(path);
}

/// "x.pdf" and "x.mp3" are taken for files, but "shoot.2024", "crops.v2" and "faces.aligned" for folders.
bool is_named_like_a_file(std::string_view path) {
  constexpr std::array<std::string_view, 12> odd_ones{"7z",     "h5",       "arrow",     "feather",
                                                      "jsonl",  "ndjson",   "parquet",   "pickle",
                                                      "sqlite", "tfrecord", "tfrecords", "safetensors"};
  const std::string extension = lower_case(extension_of(path));
  const auto letters = std::ranges::count_if(extension, [](unsigned char c) { return std::isalpha(c) != 0; });
  const bool is_plain = std::ranges::all_of(extension, [](unsigned char c) { return std::isalnum(c) != 0; });
  return !path.ends_with('/') && ((is_plain && letters >= 2 && extension.size() <= 4) ||
                                  std::ranges::find(odd_ones, extension) != odd_ones.end());
}

/// Nobody who asks for x.pdf wants a folder, or a JPEG, of that name.
void refuse_other_files(const std::string& text, const Arguments& arguments) {
  if (has_known_extension(text) || !is_named_like_a_file(text)) return;
  const bool is_template = PathTemplate(text).varies();
  if (is_template && arguments.given(format_option)) return;
  throw UsageError(
      fmt::format("-o {}: .{} files are not written; name a picture, a video, a .tar or a .npy, or {}", text,
                  extension_of(text), is_template ? "give --format" : "end a folder's name with /"));
}

/// `text` as a template without fields.
PathTemplate literally(std::string_view text) {
  std::string escaped;
  for (const char c : text) escaped.append(c == '{' || c == '}' ? 2 : 1, c);
  return PathTemplate(escaped);
}

void read_template(Destination& destination, const std::string& text, const Yield& yield) {
  if (pipeline::is_named_like_a_tar(text))
    throw UsageError(fmt::format("-o {}: a tar's name may only have {{shard}} and {{part}}", text));
  destination.names = PathTemplate(text);
  if (yield.cells && !destination.goes_by_person())
    throw UsageError(fmt::format("-o {}: sheets go to a file, a folder or a template with {{person}}", text));
  if (text.ends_with('/')) {
    throw UsageError(fmt::format("-o {0}: a template must name files, as in {0}{{stem}}.{{ext}}", text));
  }
}

void read_folder(Destination& destination, const std::string& text, const Yield& yield, int shard_count) {
  const std::string folder = PathTemplate(text).fill({.shard = destination.shard});
  if (yield.cells) path_of_run_file("-o", text, destination.shard, shard_count);
  destination.names = PathTemplate::in_folder(folder, yield.per_face && !yield.cells);
}

/// `name` is `text`, or for stdout one that has the extension of --format.
void read_file(Destination& destination, const std::string& text, const std::string& name, const Yield& yield,
               int shard_count) {
  destination.path = text == "-" ? text : path_of_run_file("-o", text, destination.shard, shard_count);
  destination.names = literally(destination.path);
  const pipeline::Container* container = container_for(name);
  if (yield.cells && (text == "-" || container != nullptr))
    throw UsageError(fmt::format("-o {}: sheets go to a picture file or a folder", text));
  destination.kind = container != nullptr ? container->kind : text == "-" ? Kind::stream : Kind::file;
  if (text == "-") destination.open = pipeline::open_stdout_sink;
  if (container != nullptr) destination.open = container->open;
  if (destination.kind != Kind::tar) return;
  destination.compression = pipeline::compression_of_tar(name).value();
  destination.parts = PathTemplate(text);
  destination.names = PathTemplate::in_folder("", yield.per_face);
}

void check_video(const std::string& text, const Yield& yield, const Arguments& arguments) {
  const auto refuse = [&](std::string_view cause) {
    throw UsageError(fmt::format("-o {}: {}", text, cause));
  };
  const PathTemplate names(text);
  if (yield.cells) refuse("sheets are pictures");
  if (yield.content == pipeline::Content::cutout)
    refuse("a video has no alpha; give an opaque --background, or -o a folder");
  if ((arguments.given(format_option) && text != "-") || arguments.given(quality_option))
    refuse("for a video, give --codec and --crf, not --format and --quality");
  if (names.has(PathTemplate::Field::frame) || names.has(PathTemplate::Field::face))
    refuse("{frame} and {face} name pictures, not videos");
  if (yield.per_face && !names.has(PathTemplate::Field::track))
    refuse("each face needs a video of its own; put {track} in the name");
}

}  // namespace

std::string path_of_run_file(std::string_view option, const std::string& text, int shard, int shard_count) {
  const PathTemplate name(text);
  if (name.varies() || (name.has(PathTemplate::Field::part) && option != "-o"))
    throw UsageError(fmt::format("{} {}: the only field here is {{shard}}", option, text));
  if (shard_count > 1 && !name.has(PathTemplate::Field::shard)) {
    throw UsageError(
        fmt::format("{} {}: all shards would write it; put {{shard}} in its name", option, text));
  }
  return name.fill({.shard = shard});
}

std::optional<std::string> parse_format(std::string_view word) {
  const std::string format = lower_case(word);
  const std::string name = "stdout." + format;
  const bool is_known = image::format_of_extension(format) || pipeline::is_named_like_a_tar(name) ||
                        video::can_stream(video::container_of(name));
  return is_known ? std::optional(format) : std::nullopt;
}

Options output_options() {
  return Options{output_option, format_option} +
         option::about(pipeline::Subject::lossy_picture, {quality_option}) +
         Options{metadata_option, sidecar_option};
}

image::Keep read_kept_metadata(const Arguments& arguments, image::Keep keep) {
  using image::Keep;
  constexpr std::array<Keyword<bool Keep::*>, 4> kinds{{{"date", &Keep::dates},
                                                        {"copyright", &Keep::copyright},
                                                        {"caption", &Keep::caption},
                                                        {"panorama", &Keep::panorama}}};
  for (const std::string& name : arguments.if_given(metadata_option).value_or(std::vector<std::string>())) {
    const std::optional<bool Keep::*> kind = value_of(kinds, name);
    if (!kind) arguments.refuse(metadata_option, "any of " + joined_words(kinds, ", "));
    keep.** kind = true;
  }
  return keep;
}

Destination read_destination(const Arguments& arguments, const Yield& yield, int shard, int shard_count) {
  const std::string text = arguments[output_option];
  if (text.empty()) arguments.refuse(output_option, "a folder, a file, a template or -");
  const bool tensor = yield.content == pipeline::Content::tensor;
  Destination destination{.open = pipeline::open_file_sink,
                          .quality = arguments[quality_option],
                          .shard = shard,
                          .per_face = yield.per_face,
                          .makes = yield.content};
  const std::string format = arguments.if_given(format_option).value_or("");
  destination.format = image::format_of_extension(format);
  if (yield.format) {
    for (const auto named : {destination.format, image::format_of_extension(extension_of(text))}) {
      if (named && named != yield.format)
        throw UsageError(fmt::format("the preset demands {}, not {}", image::name_of(*yield.format),
                                     image::name_of(*named)));
    }
    destination.format = yield.format;
  }
  if (tensor && destination.format) throw UsageError("--format is for pictures; tensors are written as .npy");
  const bool names_stream = !format.empty() && !image::format_of_extension(format);
  if (names_stream && text != "-")
    throw UsageError(fmt::format("--format {0} is for -o -; for a file, end its name with .{0}", format));
  const std::string name = names_stream ? "stdout." + format : text;
  if (names_stream && video::is_named_like_a_clip(name)) destination.video_extension = format;
  if (text == "-" && stdout_is_a_terminal())
    throw UsageError("-o -: stdout is a terminal; pipe or redirect it, or give -o a file");
  if (const std::string objection = pipeline::objection_to(name, tensor, destination.format);
      !objection.empty()) {
    throw UsageError(fmt::format("-o {}: {}", text, objection));
  }
  if (PathTemplate(text).has(PathTemplate::Field::part) &&
      (!pipeline::is_named_like_a_tar(text) || folder_of(text).find("{part}") != std::string_view::npos))
    throw UsageError(fmt::format("-o {}: {{part}} numbers tars, as in 'set-{{part}}.tar'", text));
  if (video::is_named_like_a_clip(name)) check_video(text, yield, arguments);
  refuse_other_files(text, arguments);
  if (PathTemplate(text).varies()) {
    read_template(destination, text, yield);
  } else if (text == "-" || has_known_extension(text)) {
    read_file(destination, text, name, yield, shard_count);
  } else {
    read_folder(destination, text, yield, shard_count);
  }
  if (yield.cells) {
    destination.kind = Kind::sheets;
    destination.open = pipeline::open_sheet_sink;
  }
  destination.has_sidecars = arguments.given(sidecar_option);
  const bool has_names =
      destination.kind == Kind::files || destination.kind == Kind::file || destination.kind == Kind::tar;
  if (destination.has_sidecars && (!has_names || video::is_named_like_a_clip(text)))
    throw UsageError("--sidecar needs -o to name pictures, a folder or a tar");
  destination.folder = destination.path.empty() ? destination.names.fixed_folder(shard)
                                                : std::string(folder_of(destination.path));
  return destination;
}

}  // namespace facemill::cli
