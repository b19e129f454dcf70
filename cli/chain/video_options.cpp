#include "cli/chain/video_options.h"

#include <fmt/format.h>

#include <optional>
#include <string_view>

#include "core/error.h"
#include "core/text.h"

namespace facemill::cli {
namespace {

using pipeline::Every;

std::optional<double> parse_seconds(std::string_view text) {
  return text.ends_with('s') ? parse_number(text.substr(0, text.size() - 1), 1e-3, 1e6) : std::nullopt;
}

std::optional<Every> parse_every(std::string_view text) {
  if (!text.ends_with('s')) {
    const std::optional<int> frames = parse_number(text, 1, video::max_frames);
    return frames ? std::optional(Every{*frames}) : std::nullopt;
  }
  const std::optional<double> seconds = parse_seconds(text);
  return seconds ? std::optional(Every{1, *seconds}) : std::nullopt;
}

const Option<Every> every_option{
    {"--every", "N|Ns", "Look at one frame in N, or at one every N seconds", "1"},
    parse_every,
    "a number of frames, or seconds such as 2s"};
const Option<double> min_length_option{
    {"--min-length", "Ns", "Leave out shorter tracks, and shorter pieces of a face's clip"},
    parse_seconds,
    "seconds, such as 2s"};
const auto salvage_option = option::flag("--salvage", "Take the whole frames of a cut or damaged clip");
const auto audio_option = option::choice<video::Sound>(
    "--audio",
    {{"copy", video::Sound::copy}, {"convert", video::Sound::convert}, {"drop", video::Sound::drop}},
    "What becomes of the sound; by default it is copied if the container takes it, and else converted");
const auto encoder_option = option::choice<video::Encoder>(
    "--encoder",
    {{"auto", video::Encoder::automatic}, {"host", video::Encoder::host}, {"nvenc", video::Encoder::nvenc}},
    "Who encodes a video", "auto");
const auto codec_option =
    option::text({"--codec", "h264|hevc|vp9|av1|mpeg4|mjpeg|prores|ffv1",
                  "What to write; by default the input's, or else the container's usual one"});
const auto crf_option =
    option::integer({"--crf", "N", "The loss that is allowed, 0 to 51; by default 18 for h264"}, 0, 51);

}  // namespace

Options video_result_options() {
  return option::about(pipeline::Subject::clip, {every_option, best_option, min_length_option}) +
         option::about(pipeline::Subject::video, {audio_option, codec_option, crf_option, encoder_option});
}

Options video_options() {
  return video_result_options() + option::about(pipeline::Subject::clip, {salvage_option});
}

pipeline::ClipSettings read_clip_settings(const Arguments& arguments, const pipeline::Plan& plan) {
  for (const OptionInfo& filter : {OptionInfo(best_option), OptionInfo(min_length_option)}) {
    if (arguments.given(filter) && plan.sanitises())
      throw UsageError(
          fmt::format("{} would leave the other faces visible; run it after redact", filter.name));
    if (arguments.given(filter) && !plan.requires_faces())
      throw UsageError(fmt::format("{} needs a step that looks at faces, such as align", filter.name));
  }
  return {.every = arguments[every_option],
          .best = arguments.if_given(best_option).value_or(0),
          .min_length = arguments.if_given(min_length_option).value_or(0),
          .salvages = arguments.given(salvage_option),
          .encoding = {.codec = arguments.if_given(codec_option).value_or(""),
                       .crf = arguments.if_given(crf_option),
                       .sound = arguments.if_given(audio_option).value_or(video::Sound::automatic),
                       .encoder = arguments[encoder_option]}};
}

}  // namespace facemill::cli
