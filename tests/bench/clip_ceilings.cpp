// Measures what bounds facemill on a clip, and prints frames a second.
//
//   clip_ceilings decode CLIP COPIES   the card's decoders alone, on so many copies at once
//   clip_ceilings encode CLIP          the encoder alone, on all cores, from frames in memory
#include <fmt/format.h>

#include <atomic>
#include <chrono>
#include <future>
#include <thread>

#include "codec/image/decode.h"
#include "codec/video/clip.h"
#include "core/error.h"
#include "engine/devices/devices.h"
#include "pipeline/plan/tuning.h"

namespace facemill {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr Seconds warm_up{1};
constexpr Seconds timed{3};

/// Calls `next` on each of some threads until it returns false or the time is up.
double rate_of(int threads, const std::function<bool(int thread)>& next) {
  std::atomic<int> frames = 0;
  std::atomic<bool> is_over = false;
  std::vector<std::future<bool>> had_enough;
  for (int i = 0; i < threads; ++i) {
    had_enough.push_back(std::async(std::launch::async, [&, i] {
      while (!is_over && next(i)) ++frames;
      return is_over.load();
    }));
  }
  std::this_thread::sleep_for(warm_up);
  const int before = frames;
  std::this_thread::sleep_for(timed);
  const int after = frames;
  is_over = true;
  for (std::future<bool>& thread : had_enough) {
    if (!thread.get()) throw UsageError("the clip is too short");
  }
  return (after - before) / timed.count();
}

double decode_rate(const std::string& clip, int copies) {
  std::vector<std::unique_ptr<Backend>> queues;
  std::vector<std::unique_ptr<video::Reader>> readers;
  for (int i = 0; i < copies; ++i) {
    const DriverHandles card = queues.emplace_back(devices::open_gpu({}))->traits().driver;
    readers.push_back(
        video::open_reader({clip}, image::default_max_pixels, pipeline::tuning::card_decoder_threads, card));
  }
  return rate_of(copies, [&](int i) { return readers[i]->next() != nullptr; });
}

double encode_rate(const std::string& clip) {
  constexpr std::size_t most_frames = 150;
  const std::unique_ptr<video::Reader> reader = video::open_reader({clip}, image::default_max_pixels, 4);
  std::vector<std::shared_ptr<const video::Frame>> frames;
  for (auto frame = reader->next(); frame && frames.size() < most_frames; frame = reader->next())
    frames.push_back(frame);
  const auto cores = static_cast<int>(std::thread::hardware_concurrency());
  const std::unique_ptr<video::Writer> writer =
      video::open_writer({.source = {clip},
                          .path = "/dev/null",
                          .container = "matroska",
                          .encoding = {.sound = video::Sound::drop, .threads = cores}});
  std::size_t written = 0;
  return rate_of(1, [&](int /*thread*/) {
    writer->write(*frames[written++ % frames.size()]);
    return true;
  });
}

}  // namespace
}  // namespace facemill

int main(int count, char** words) try {
  using namespace facemill;
  const std::vector<std::string> arguments(words + 1, words + count);
  const bool decodes = arguments.size() == 3 && arguments[0] == "decode";
  if (!decodes && (arguments.size() != 2 || arguments[0] != "encode"))
    throw UsageError("usage: clip_ceilings decode CLIP COPIES | clip_ceilings encode CLIP");
  fmt::print("{:.0f}\n",
             decodes ? decode_rate(arguments[1], std::stoi(arguments[2])) : encode_rate(arguments[1]));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "clip_ceilings: %s\n", error.what());
  return 3;
}
