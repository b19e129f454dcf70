#include "codec/video/ffmpeg/containers.h"

#include <stdexcept>

namespace facemill::video {

const Container& container_named(std::string_view muxer) {
  static const std::vector<Container> containers{
      {"mp4", {"h264", "vp9", "mpeg4", "hevc", "av1", "mjpeg"}},
      {"mov", {"h264", "mpeg4", "hevc", "mjpeg", "prores", "ffv1"}},
      {"3gp", {"h264", "mpeg4"}},
      {"3g2", {"h264", "mpeg4"}},
      {"matroska", {"h264", "vp9", "mpeg4", "hevc", "av1", "mjpeg", "prores", "ffv1"}},
      {"webm", {"vp9", "av1"}, "libopus", AV_SAMPLE_FMT_FLT},
      {"avi", {"h264", "vp9", "mpeg4", "av1", "mjpeg", "ffv1"}, "pcm_s16le", AV_SAMPLE_FMT_S16, true},
      {"mpegts", {"h264", "mpeg4", "hevc"}},
      {"vob", {"mpeg2video", "h264"}, "mp2", AV_SAMPLE_FMT_S16},
      {"mxf", {"h264", "mpeg2video", "prores"}, "pcm_s24le", AV_SAMPLE_FMT_S32, true},
      {"asf", {"wmv2", "h264", "mpeg4"}, "wmav2"},
      {"flv", {"h264", "flv1"}},
      {"nut", {"h264", "rawvideo", "vp9", "mpeg4", "hevc", "mjpeg", "ffv1"}, "pcm_s16le", AV_SAMPLE_FMT_S16},
      {"yuv4mpegpipe", {"wrapped_avframe"}, "pcm_s16le", AV_SAMPLE_FMT_S16, true},
  };
  for (const Container& container : containers) {
    if (container.is(muxer)) return container;
  }
  throw std::invalid_argument("no such container: " + std::string(muxer));
}

}  // namespace facemill::video
