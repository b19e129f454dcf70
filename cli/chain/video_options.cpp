#include "cli/chain/video_options.h"

#include <optional>
#include <string_view>

#include "core/error.h"
#include "core/text.h"

namespace facemill::cli {
namespace {

using pipeline::Every;

std::optional<Every> parse_every(std::string_view text) {
  if (!text.ends_with('s')) {
    const std::optional<int> frames = parse_number(text, 1, video::max_frames);
    return frames ? std::optional(Every{*frames}) : std::nullopt;
  }
  const std::optional<double> seconds = parse_number(text.substr(0, text.size() - 1), 1e-3, 1e6);
  return seconds ? std::optional(Every{1, *seconds}) : std::nullopt;
}

const Option<Every> every_option{
    {"--every", "N|Ns", "Look at one frame in N, or at one every N seconds", "1"},
    parse_every,
    "a number of frames, or seconds such as 2s"};
const auto best_option =
    option::integer({"--best", "N", "Keep only the N sharpest, most frontal faces of each track"}, 1, 10'000);
const auto audio_option =
    option::choice<bool>("--audio", {{"copy", true}, {"drop", false}}, "What becomes of the sound", "copy");
const auto codec_option =
    option::text({"--codec", "h264|hevc|vp9|av1|mpeg4|mjpeg|prores|ffv1",
                  "What to write; by default the input's, or else the container's usual one"});
const auto crf_option =
    option::integer({"--crf", "N", "The loss that is allowed, 0 to 51; by default 18 for h264"}, 0, 51);

}  // namespace

Options video_options() {
  return option::about(pipeline::Subject::clip, {every_option, best_option}) +
         option::about(pipeline::Subject::video, {audio_option, codec_option, crf_option});
}

pipeline::ClipSettings read_clip_settings(const Arguments& arguments, const pipeline::Plan& plan) {
  const int best = arguments.if_given(best_option).value_or(0);
  if (best != 0 && plan.sanitises())
    throw UsageError("--best would leave the other faces visible; run it after redact");
  if (best != 0 && !plan.requires_faces())
    throw UsageError("--best needs a step that looks at faces, such as align");
  return {.every = arguments[every_option],
          .best = best,
          .encoding = {arguments.if_given(codec_option).value_or(""), arguments.if_given(crf_option),
                       arguments[audio_option]}};
}

}  // namespace facemill::cli
