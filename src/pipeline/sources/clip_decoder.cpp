#include "pipeline/sources/clip_decoder.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/cure.h"
#include "core/error.h"
#include "core/paths.h"
#include "core/system/signals.h"
#include "engine/cpu/open.h"
#include "pipeline/plan/tuning.h"
#include "vision/picture/frames.h"

namespace facemill::pipeline {
namespace {

constexpr int grey_side = 1280;

/// A decoder's and an encoder's memory cannot be bounded, so a clip whose frames are too large is refused.
void check_clip_memory(const std::string& path, const video::Info& info, const Plan& plan) {
  const Index pixels = info.stored_size.area();
  if (plan.max_clip_memory == 0 || pixels <= tuning::pixels_of_a_small_clip) return;
  const bool is_encoded = plan.rewrites({.path = path, .name = std::string(file_of(path))});
  const std::size_t threads = std::min(plan.device.threads, tuning::clip_decoder_threads);
  const std::size_t frames = tuning::frames_of_a_clip + threads * tuning::frames_of_a_clip_thread;
  const std::size_t needed = pixels * (frames * info.pixel_format.bytes() / 2 +
                                       (is_encoded ? tuning::clip_encoder_bytes_per_pixel : 0));
  if (needed <= plan.max_clip_memory) return;
  throw InputError(
      "out_of_memory",
      with_cure(fmt::format("its frames of {}x{} need about {} MB, and the limit is {}", info.size().width,
                            info.size().height, needed / 1'000'000, plan.max_clip_memory / 1'000'000),
                Cure::allow_more_memory));
}

}  // namespace

ClipDecoder::ClipDecoder(video::Source source, const Plan& plan, const OpenCard& card, Grey grey,
                         Stats& stats)
    : source_(std::move(source)),
      plan_(plan),
      grey_(grey),
      stats_(stats),
      on_card_(card != nullptr && !plan.clips.salvages) {
  attempt([&] {
    if (on_card_) backend_ = card();
    if (!on_card_ || backend_->traits().driver.context == nullptr) return open_on_host();
    reader_ = video::open_reader(source_, plan_.max_pixels, tuning::card_decoder_threads,
                                 backend_->traits().driver);
  });
  info_ = reader_->info();
  check_clip_memory(source_.path, info_, plan_);
  began_on_card_ = on_card_;
  thread_ = std::jthread([this](const std::stop_token& stop) { read_ahead(stop); });
}

void ClipDecoder::open_on_host() {
  on_card_ = false;
  reader_.reset();  // It may be using the back end's queue.
  backend_ = cpu::open_backend();
  const int threads = std::min(plan_.device.threads,
                               source_.pipe ? tuning::pipe_decoder_threads : tuning::clip_decoder_threads);
  reader_ = video::open_reader(source_, plan_.max_pixels, threads, {},
                               plan_.clips.salvages ? video::Reading::salvage : video::Reading::strict);
}

bool ClipDecoder::attempt(const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const InputError&) {
    if (!on_card_) throw;
  } catch (const OutOfDeviceMemory&) {
    if (!on_card_) throw;
  }
  open_on_host();
  return false;
}

ClipDecoder::Decoded ClipDecoder::decode() {
  Decoded decoded{reader_->next()};
  if (!decoded.frame) return decoded;
  Samples samples = decoded.frame->samples();
  if (on_card_) samples = picture::unpacked(*backend_, samples);
  if (grey_ == Grey::with)
    decoded.grey = picture::grey_of(*backend_, {samples, info_.orientation}, grey_side);
  backend_->wait();
  if (on_card_) decoded.frame = decoded.frame->with(samples);
  ++(on_card_ ? stats_.frames_by_card : stats_.frames_by_host);
  return decoded;
}

void ClipDecoder::read_ahead(const std::stop_token& stop) try {
  block_signals_on_this_thread();
  for (int due = 0; !stop.stop_requested();) {
    Decoded decoded;
    if (!attempt([&] { decoded = decode(); }) || (decoded.frame && decoded.frame->number() < due)) continue;
    ++due;
    std::unique_lock lock(mutex_);
    const bool has_ended = ready_.emplace_back(std::move(decoded)).frame == nullptr;
    changed_.notify_all();
    if (has_ended) return;
    changed_.wait(lock, stop, [&] { return ready_.size() < tuning::frames_ahead; });
  }
} catch (...) {
  const std::scoped_lock lock(mutex_);
  failure_ = std::current_exception();
  changed_.notify_all();
}

ClipDecoder::Decoded ClipDecoder::next() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !ready_.empty() || failure_; });
  if (ready_.empty()) std::rethrow_exception(failure_);
  Decoded decoded = ready_.front();
  if (decoded.frame) ready_.pop_front();
  changed_.notify_all();
  return decoded;
}

std::shared_ptr<const video::Frame> ClipDecoder::skip_to(int number) {
  while (std::shared_ptr<const video::Frame> frame = next().frame) {
    if (frame->number() == number) return frame;
  }
  throw InputError("truncated", fmt::format("it has changed, and now ends before frame {}", number));
}

}  // namespace facemill::pipeline
