#include "codec/video/ffmpeg/light_levels.h"

#include <fmt/format.h>

#include <cmath>
#include <cstring>

namespace facemill::video {
namespace {

template <class Levels>
std::optional<Levels> find_levels(ByteView in_container, const AVFrameSideData* in_frame) {
  const ByteView data = in_frame != nullptr ? ByteView(in_frame->data, in_frame->size) : in_container;
  if (data.size() < sizeof(Levels)) return {};
  Levels levels{};
  std::memcpy(&levels, data.data(), sizeof levels);
  return levels;
}

template <class Levels>
void add_levels(AVStream& stream, AVPacketSideDataType type, const std::optional<Levels>& levels) {
  if (levels) add_side_data(stream, type, {reinterpret_cast<const std::uint8_t*>(&*levels), sizeof(Levels)});
}

}  // namespace

LightLevels LightLevels::of(const AVStream& stream, const AVFrame& first) {
  return {
      find_levels<AVMasteringDisplayMetadata>(
          side_data(stream, AV_PKT_DATA_MASTERING_DISPLAY_METADATA),
          av_frame_get_side_data(&first, AV_FRAME_DATA_MASTERING_DISPLAY_METADATA)),
      find_levels<AVContentLightMetadata>(side_data(stream, AV_PKT_DATA_CONTENT_LIGHT_LEVEL),
                                          av_frame_get_side_data(&first, AV_FRAME_DATA_CONTENT_LIGHT_LEVEL))};
}

void LightLevels::add_to(AVStream& stream) const {
  add_levels(stream, AV_PKT_DATA_MASTERING_DISPLAY_METADATA, display);
  add_levels(stream, AV_PKT_DATA_CONTENT_LIGHT_LEVEL, content);
}

std::string LightLevels::as_parameters(const char* display_name, const char* content_name) const {
  // The units are those of the standards' SEI message.
  const auto colour = [](const AVRational* xy) {
    return fmt::format("({},{})", std::lround(av_q2d(xy[0]) * 50'000), std::lround(av_q2d(xy[1]) * 50'000));
  };
  const auto luminance = [](AVRational nits) { return std::llround(av_q2d(nits) * 10'000); };
  std::string text;
  if (display && display->has_primaries != 0 && display->has_luminance != 0) {
    const auto& [red, green, blue] = display->display_primaries;
    text = fmt::format(":{}=G{}B{}R{}WP{}L({},{})", display_name, colour(green), colour(blue), colour(red),
                       colour(display->white_point), luminance(display->max_luminance),
                       luminance(display->min_luminance));
  }
  if (content) text += fmt::format(":{}={},{}", content_name, content->MaxCLL, content->MaxFALL);
  return text;
}

}  // namespace facemill::video
