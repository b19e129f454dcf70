#include "codec/video/clip.h"

#include <array>

#include "codec/video/ffmpeg/module.h"
#include "core/error.h"
#include "core/keywords.h"
#include "core/paths.h"
#include "core/system/file.h"
#include "core/system/messages.h"
#include "core/system/module.h"
#include "core/text.h"

namespace facemill::video {
namespace {

constexpr auto muxers = std::to_array<Keyword<std::string_view>>({
    {"mp4", "mp4"},      {"m4v", "mp4"},    {"mov", "mov"}, {"3gp", "3gp"},   {"3g2", "3g2"},
    {"mkv", "matroska"}, {"webm", "webm"},  {"avi", "avi"}, {"ts", "mpegts"}, {"mts", "mpegts"},
    {"m2ts", "mpegts"},  {"m2t", "mpegts"}, {"mpg", "vob"}, {"mpeg", "vob"},  {"vob", "vob"},
    {"mxf", "mxf"},      {"wmv", "asf"},    {"asf", "asf"}, {"flv", "flv"},
});

const FfmpegModule& load_ffmpeg() {
  const auto& module = *static_cast<const FfmpegModule*>(open_module("ffmpeg"));
  module.connect({notice, with_cure});
  return module;
}

const FfmpegModule& ffmpeg() {
  if (FACEMILL_VIDEO == 0) throw InputError("unsupported", "this facemill was built without video");
  static const FfmpegModule& module = load_ffmpeg();
  return module;
}

}  // namespace

std::string_view container_of(std::string_view path) {
  return value_of(muxers, lower_case(extension_of(path))).value_or("");
}

std::unique_ptr<Reader> open_reader(const std::string& path, Index max_pixels, int threads,
                                    DriverHandles card, Reading reading) {
  if (File::to_read(path).size() == 0) throw InputError("empty", "the file is empty");
  return ffmpeg().open_reader({path, max_pixels, threads, card, reading});
}

std::unique_ptr<Writer> open_writer(const WriterSettings& settings) { return ffmpeg().open_writer(settings); }

}  // namespace facemill::video
