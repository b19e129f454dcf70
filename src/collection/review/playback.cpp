#include "collection/review/playback.h"

#include <array>

#include "codec/image/decode.h"
#include "core/boxes.h"
#include "core/system/resources.h"
#include "engine/cpu/open.h"
#include "engine/cpu/thread_pool.h"
#include "pipeline/sources/given_faces.h"
#include "pipeline/step/clip_frame.h"
#include "vision/picture/layer.h"

namespace facemill::review {
namespace {

/// A pause shows the frame at its full size, so the proxy need only keep up.
constexpr float longest_proxy_side = 960;

Size proxy_size(Size clip) {
  const float scale = std::min(1.F, longest_proxy_side / longer_side(clip));
  const auto even = [&](int side) {
    return std::max(2, 2 * static_cast<int>(std::lround(static_cast<float>(side) * scale / 2)));
  };
  return {even(clip.width), even(clip.height)};
}

/// The reader, and the first frame that is wanted of it.
std::pair<std::unique_ptr<video::Reader>, std::shared_ptr<const video::Frame>> open_at(
    const ProxySettings& settings) {
  const auto open = [&] {
    return video::open_reader(settings.source, image::default_max_pixels, usable_cores());
  };
  const int number = settings.start.frame.value_or(0);
  std::unique_ptr<video::Reader> reader = open();
  if (number > 0 && settings.start.time) {
    if (auto frame = reader->seek(number, *settings.start.time)) return {std::move(reader), std::move(frame)};
    reader = open();
  }
  std::shared_ptr<const video::Frame> frame = reader->next();
  while (frame && frame->number() < number) frame = settings.goes_on(0) ? reader->next() : nullptr;
  return {std::move(reader), std::move(frame)};
}

}  // namespace

std::optional<std::string_view> playable_type(const video::Info& clip) {
  constexpr std::array<std::string_view, 4> codecs{"h264", "vp8", "vp9", "av1"};
  constexpr std::array<std::string_view, 6> sounds{"", "aac", "opus", "vorbis", "mp3", "flac"};
  // A browser might choose another of several pictures.
  if (clip.stream || std::ranges::count(codecs, clip.codec) == 0 ||
      std::ranges::count(sounds, clip.sound_codec) == 0)
    return {};
  if (clip.container == "mov") return "video/mp4";
  if (clip.container == "matroska") return "video/webm";
  return {};
}

void stream_proxy(const ProxySettings& settings) {
  auto [reader, frame] = open_at(settings);
  if (!frame) return;
  const video::Info info = reader->info();
  const std::unique_ptr<Backend> backend =
      cpu::open_backend(std::make_shared<cpu::ThreadPool>(usable_cores()));
  pipeline::Workbench workbench(*backend, image::default_max_pixels, [](const std::string& /*path*/) {});
  const std::unique_ptr<pipeline::Step> step =
      settings.step != nullptr ? settings.step->start(workbench) : nullptr;
  const std::unique_ptr<video::Writer> writer = video::open_writer(
      {.source = settings.source,
       .stream = settings.write,
       .container = "mp4",
       .encoding = {.codec = "h264", .crf = 24, .sound = video::Sound::convert, .threads = usable_cores()},
       .is_excerpt = true});

  const Size size = proxy_size(info.size());
  for (const double start = frame->time(); frame; frame = reader->next()) {
    if (!settings.goes_on(frame->time() - start)) return;
    const picture::StoredFrame stored = pipeline::stored(*frame, info, pipeline::Hdr::keep);
    pipeline::Item item{.source = picture::pictures_of(*backend, {&stored, 1}).front()};
    const Affine to_proxy = Affine::stretching(info.size(), size);
    const picture::Rendering shrinking{{item.source, to_proxy.inverse()}, size, item.source.pixels.format};
    item.views = {{picture::render(*backend, {&shrinking, 1}).front(), to_proxy}};
    if (step) {
      item.record = settings.record_of(frame->number());
      pipeline::fit_to_picture(item.record, info.size());
      if (!item.record.failed()) step->run(std::array{&item});
      if (item.record.failed()) throw InputError(item.record.error.code, item.record.error.message);
    }
    const picture::EditedFrame edited{frame->samples(), item.views.front().picture};
    writer->write(*frame->with(picture::samples_of(*backend, {&edited, 1}).front()));
  }
  writer->finish();
}

}  // namespace facemill::review
