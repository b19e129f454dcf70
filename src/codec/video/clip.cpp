#include "codec/video/clip.h"

#include <array>

#include "codec/image/reading.h"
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
    {"mp4", "mp4"},          {"m4v", "mp4"},    {"mov", "mov"}, {"3gp", "3gp"},   {"3g2", "3g2"},
    {"mkv", "matroska"},     {"webm", "webm"},  {"avi", "avi"}, {"ts", "mpegts"}, {"mts", "mpegts"},
    {"m2ts", "mpegts"},      {"m2t", "mpegts"}, {"mpg", "vob"}, {"mpeg", "vob"},  {"vob", "vob"},
    {"mxf", "mxf"},          {"wmv", "asf"},    {"asf", "asf"}, {"flv", "flv"},   {"nut", "nut"},
    {"y4m", "yuv4mpegpipe"},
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

std::string_view extension_of_content(ByteView start) {
  const std::string_view text = text_of(start);
  const auto has = [&](std::size_t at, std::string_view mark) { return image::has_text(start, at, mark); };
  const auto has_packets = [&](std::size_t first, std::size_t step) {
    return has(first, "G") && has(first + step, "G") && has(first + 2 * step, "G") &&
           text.find('\0') != std::string_view::npos;
  };
  if (has_packets(0, 188) || has_packets(4, 192)) return "ts";
  if (has(0, "\x1a\x45\xdf\xa3"))
    return text.substr(0, 64).find("webm") == std::string_view::npos ? "mkv" : "webm";
  if (has(0, "nut/multimedia container")) return "nut";
  if (has(0, "YUV4MPEG2 ")) return "y4m";
  if (has(4, "ftypqt")) return "mov";
  if (has(4, "ftyp") || has(4, "moov") || has(4, "mdat")) return "mp4";
  if (has(0, "FLV\x01")) return "flv";
  if (has(0, {"\0\0\1\xba", 4})) return "mpg";
  return has(0, "RIFF") && has(8, "AVI ") ? "avi" : "";
}

std::unique_ptr<Reader> open_reader(const Source& source, Index max_pixels, int threads, DriverHandles card,
                                    Reading reading) {
  if (!source.pipe && (source.read_at ? source.size : File::to_read(source.path).size()) == 0)
    throw InputError("empty", "the file is empty");
  return ffmpeg().open_reader({source, max_pixels, threads, card, reading});
}

std::unique_ptr<Writer> open_writer(const WriterSettings& settings) { return ffmpeg().open_writer(settings); }

}  // namespace facemill::video
