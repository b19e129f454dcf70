// NVENC's place among the encoders, with x264 standing in for it. The FFmpeg module binds to the functions at
// the end of this file, which the test program exports, and these pass each call on to FFmpeg's own.
#include <dlfcn.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <string_view>

#include "codec/video/clip.h"
#include "codec/video/ffmpeg/libav.h"
#include "support/support.h"

extern "C" {
#include <libavutil/hwcontext.h>
}

namespace facemill::video {
namespace {

constexpr int clip_frames = 5;

struct StandIn {
  enum class Fault : std::uint8_t { none, does_not_open, decodes_after_showing, loses_frames };

  Fault fault = Fault::none;
  int sessions = 0;
  int packets_of_last_session = 0;
  int b_frames = -1;
  const void* context = nullptr;
};
StandIn* stand_in = nullptr;  ///< Null outside these tests.

template <class Function>
Function* ffmpegs_own(const char* name) {
  void* const library =
      dlopen("libavcodec.so." AV_STRINGIFY(LIBAVCODEC_VERSION_MAJOR), RTLD_LAZY | RTLD_NOLOAD);
  return reinterpret_cast<Function*>(dlsym(library, name));
}
#define FFMPEGS_OWN(function) ffmpegs_own<decltype(::function)>(#function)

bool is_stand_in(const AVCodecContext& codec) {
  return stand_in != nullptr && codec.hw_device_ctx != nullptr;
}

/// A few frames in a temporary file.
struct TestClip {
  std::string path;
  bool exists;  ///< It does not if there is no ffmpeg program.

  explicit TestClip(std::string_view pixel_format)
      : path(fmt::format("{}-{}", test::temporary_path(), pixel_format)) {
    const std::string command = fmt::format(
        "ffmpeg -v error -nostdin -f lavfi -i testsrc2=s=64x48 -frames:v {} -pix_fmt {} -f mp4 '{}'",
        clip_frames, pixel_format, path);
    exists = std::system(command.c_str()) == 0;  // NOLINT(cert-env33-c, bugprone-command-processor)
  }
  TestClip(const TestClip&) = delete;
  TestClip& operator=(const TestClip&) = delete;
  ~TestClip() { ::unlink(path.c_str()); }
};

/// Writes the clip again as if on a card, and returns how many frames the result has.
int rewrite(WriterSettings settings, StandIn& nvenc) {
  stand_in = &nvenc;
  settings.path = test::temporary_path();
  const std::shared_ptr<void> tidy_up(nullptr, [&](void* /*nothing*/) {
    stand_in = nullptr;
    ::unlink(settings.path.c_str());
  });
  settings.container = "mp4";
  settings.encoding.card = &nvenc;
  const std::unique_ptr<Writer> writer = open_writer(settings);
  for (const auto reader = open_reader(settings.source, 1 << 20, 1); const auto frame = reader->next();)
    writer->write(*frame);
  writer->finish();
  int frames = 0;
  for (const auto reader = open_reader({settings.path}, 1 << 20, 1); reader->next();) ++frames;
  return frames;
}

TEST_CASE("NVENC is tried before it is trusted, and the host stands in") {
  const TestClip clip("yuv420p");
  SKIP_UNLESS(clip.exists, "ffmpeg is not installed");

  StandIn sound;
  CHECK(rewrite({clip.path}, sound) == clip_frames);
  CHECK(sound.sessions == 2);
  CHECK(sound.packets_of_last_session == clip_frames);
  CHECK(sound.b_frames == 0);
  CHECK(sound.context == &sound);

  using enum StandIn::Fault;
  for (const StandIn::Fault fault : {does_not_open, decodes_after_showing, loses_frames}) {
    StandIn faulty{fault};
    CHECK(rewrite({clip.path}, faulty) == clip_frames);
    CHECK(faulty.sessions == 1);
    CHECK_THROWS_WITH(rewrite({.source = {clip.path}, .encoding = {.encoder = Encoder::nvenc}}, faulty),
                      doctest::Contains("NVENC"));
  }
}

TEST_CASE("NVENC is not asked for what it would do differently") {
  const TestClip clip("yuv420p");
  SKIP_UNLESS(clip.exists, "ffmpeg is not installed");
  const TestClip studio_clip("yuv422p");
  for (const WriterSettings& settings : std::vector<WriterSettings>{
           {.source = {clip.path}, .encoding = {.crf = 0}},
           {.source = {clip.path}, .encoding = {.encoder = Encoder::host}},
           {.source = {clip.path}, .is_excerpt = true},
           {.source = {studio_clip.path}},
       }) {
    StandIn unused;
    CHECK(rewrite(settings, unused) == clip_frames);
    CHECK(unused.sessions == 0);
  }
}

}  // namespace

extern "C" {

const AVCodec* avcodec_find_encoder_by_name(const char* name) {
  const std::string_view asked = name;
  if (stand_in == nullptr || !asked.ends_with("_nvenc"))
    return FFMPEGS_OWN(avcodec_find_encoder_by_name)(name);
  // A real one would hand the made-up context to the driver, where there is one.
  return asked == "h264_nvenc" ? FFMPEGS_OWN(avcodec_find_encoder_by_name)("libx264") : nullptr;
}

int av_hwdevice_ctx_init(AVBufferRef* ref) {
  if (stand_in == nullptr) return FFMPEGS_OWN(av_hwdevice_ctx_init)(ref);
  // The context is the first member of AVCUDADeviceContext.
  stand_in->context = *static_cast<void**>(reinterpret_cast<AVHWDeviceContext*>(ref->data)->hwctx);
  return 0;
}

int avcodec_open2(AVCodecContext* avctx, const AVCodec* codec, AVDictionary** options) {
  if (is_stand_in(*avctx)) {
    ++stand_in->sessions;
    stand_in->packets_of_last_session = 0;
    stand_in->b_frames = avctx->max_b_frames;
    if (stand_in->fault == StandIn::Fault::does_not_open) return AVERROR(ENOSYS);
    FFMPEGS_OWN(av_opt_set)(avctx->priv_data, "preset", "ultrafast", 0);
  }
  return FFMPEGS_OWN(avcodec_open2)(avctx, codec, options);
}

int avcodec_receive_packet(AVCodecContext* avctx, AVPacket* avpkt) {
  const int result = FFMPEGS_OWN(avcodec_receive_packet)(avctx, avpkt);
  if (result < 0 || !is_stand_in(*avctx) || ++stand_in->packets_of_last_session != 3) return result;
  if (stand_in->fault == StandIn::Fault::decodes_after_showing) avpkt->dts = avpkt->pts + 1;
  return stand_in->fault == StandIn::Fault::loses_frames ? avcodec_receive_packet(avctx, avpkt) : result;
}

}  // extern "C"

}  // namespace facemill::video
