#include "pipeline/run/clip_run.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/cure.h"
#include "pipeline/faces/face_stage.h"
#include "pipeline/faces/track_decisions.h"
#include "pipeline/faces/tracking.h"
#include "pipeline/plan/tuning.h"
#include "pipeline/run/on_workers.h"
#include "pipeline/sources/clip_frames.h"
#include "pipeline/sources/clip_inputs.h"

namespace facemill::pipeline {
namespace {

/// Whether a frame's pixels are of any use after the search.
bool needs_pixels_after_search(const TrackPlan& tracks) {
  return tracks.steps_need_pixels || tracks.fit || tracks.sample;
}

/// A clip that is only searched is decoded on the card, where the search is. Other clips' frames would fill
/// the card while they wait for their tracks.
OpenCard first_card(const ClipServices& services) {
  return needs_pixels_after_search(services.plan.tracks) || services.plan.clips.salvages
             ? nullptr
             : services.devices.card;
}

class ClipRun {
 public:
  ClipRun(const Task& input, const ClipServices& services)
      : with_(services),
        tracks_(services.plan.tracks),
        given_(input.origin.given_frames.get()),
        pipe_(input.origin.clip.pipe.get()),
        card_(pipe_ != nullptr ? nullptr : first_card(services)),
        searches_(tracks_.search &&
                  (given_ == nullptr || !given_->all_have_faces() || tracks_.search->fresh_boxes)),
        clip_{services.plan, input, services.stats, services.stop} {}

  std::shared_ptr<Sequence> run() {
    if (pipe_ != nullptr) prepare_pipe();
    auto decoder = std::make_unique<ClipDecoder>(clip_.input.origin.clip, with_.plan, card_,
                                                 ClipDecoder::Grey{searches_}, with_.stats);
    clip_.info = decoder->info();
    auto sequence = std::make_shared<Sequence>(with_.sinks, with_.files,
                                               Task{.origin = {.clip = clip_.input.origin.clip},
                                                    .file = clip_.input.file,
                                                    .frame = ClipFrame{.info = clip_.info},
                                                    .item = clip_.input.item});
    const MemoryBudget::Share memory = with_.memory.take(fit_into_memory(), with_.stop);
    try {
      const Frames frames = through_steps(with_faces(decoded(std::move(decoder))));
      while (std::unique_ptr<Task> frame = frames->next()) {
        if (with_.plan.unique) with_.unique.sift(*frame);
        if (std::unique_ptr<Task> settled = sequence->add(std::move(frame)))
          with_.scheduler.add_finished(std::move(settled));
      }
      sequence->end(clip_.frames);
      if (clip_.damage) sequence->add_failure(failure_of(*clip_.damage));
    } catch (const InputError& error) {
      sequence->abandon();
      if (!means_damage(error.code()) || with_.plan.clips.salvages || pipe_ != nullptr) throw;
      throw InputError(error.code(), with_cure(error.what(), Cure::salvage));
    }
    return sequence;
  }

 private:
  void prepare_pipe() const {
    const Plan& plan = with_.plan;
    if (plan.clips.best != 0 || plan.clips.min_length > 0)
      throw InputError("unsupported",
                       with_cure("whole tracks cannot be judged in a pipe", Cure::give_a_file));
    pipe_->keeps_sound = plan.clips.encoding.sound != video::Sound::drop &&
                         std::ranges::any_of(plan.chain, [&](const Link& link) {
                           return link.destination && link.destination->takes_video(clip_.input.item.record);
                         });
  }

  Task failure_of(const InputError& damage) const {
    Task failure{.resumption = clip_.input.resumption, .item = clip_.input.item};
    failure.fail(
        {damage.code(), fmt::format("{}; {} whole frames were {}", damage.what(), clip_.frames.load(),
                                    with_.plan.clips.salvages ? "salvaged" : "passed on")});
    return failure;
  }

  /// Chooses how many frames are held, and returns the bytes that they take.
  std::size_t fit_into_memory() {
    // This holds for 4:2:0, which nearly all clips are.
    const std::size_t frame_bytes = clip_.info.stored_size.area() * clip_.info.pixel_format.bytes() / 2 + 1;
    const std::size_t room = with_.memory.limit() / frame_bytes;
    const std::size_t lanes = 1 + (searches_ ? 1 : 0) + (examines() ? 1 : 0);
    const std::size_t delay = (searches_ ? tracking_delay(clip_.rate()) : 0) +
                              (pipe_ != nullptr ? deciding_delay(clip_.rate()) : 0);
    constexpr std::size_t fewest_at_once = 2;
    keeps_pixels_ = needs_pixels_after_search(tracks_) &&
                    (examines() || !tracks_.needs_whole_tracks || pipe_ != nullptr) &&
                    delay + lanes * fewest_at_once <= room;
    if (pipe_ != nullptr && needs_pixels_after_search(tracks_) && !keeps_pixels_)
      throw InputError(
          "out_of_memory",
          with_cure("the second of frames that a pipe must hold back does not fit", Cure::allow_more_memory));
    const std::size_t held = keeps_pixels_ ? delay : 0;
    at_once_ = std::max(fewest_at_once, std::min((room - held) / lanes, with_.devices.frames_at_once));
    return card_ ? 0 : (held + lanes * at_once_) * frame_bytes;
  }

  bool examines() const { return tracks_.fit || tracks_.sample; }

  Frames decoded(std::unique_ptr<ClipDecoder> decoder) {
    const bool is_on_card = decoder->is_on_card();
    Frames frames = read_frames(clip_, std::move(decoder));
    return is_on_card ? checked_on_host(clip_, std::move(frames)) : std::move(frames);
  }

  Frames with_faces(Frames frames) {
    if (tracks_.search)
      frames = changed(std::move(frames),
                       [this](Task& frame) { admit_record(frame.item.record, *tracks_.search); });
    if (searches_) frames = tracked(std::move(frames));
    if (examines()) frames = examined(with_pixels_again(std::move(frames)));
    if (pipe_ != nullptr)
      return tracks_.sample ? decide_on_the_way(std::move(frames), clip_.rate()) : std::move(frames);
    return tracks_.needs_whole_tracks ? decided(std::move(frames)) : std::move(frames);
  }

  Frames tracked(Frames frames) {
    frames =
        on_workers(mark_key_frames(std::move(frames), with_.plan.faces.options.search), with_.scheduler,
                   Work::search, at_once_, [](const Task& frame) { return !frame.item.record.failed(); });
    has_pixels_ = keeps_pixels_;
    if (!has_pixels_) frames = changed(std::move(frames), [](Task& frame) { frame.frame->decoded.reset(); });
    return track_faces(std::move(frames));
  }

  Frames examined(Frames frames) const {
    if (tracks_.sample) frames = mark_samples(std::move(frames));
    frames =
        on_workers(std::move(frames), with_.scheduler, Work::examine, at_once_, [this](const Task& frame) {
          const Record& record = frame.item.record;
          return !record.failed() && record.faces && !record.faces->empty() &&
                 (tracks_.fit || frame.frame->tracking.sample);
        });
    return tracks_.fit ? smooth_landmarks(std::move(frames)) : std::move(frames);
  }

  /// Reads all of the frames before it gives the first.
  Frames decided(Frames frames) {
    const auto decisions = std::make_shared<TrackDecisions>(
        clip_.rate(), with_.plan.clips.best, with_.plan.faces.options.filters, with_.plan.clips.min_length);
    FrameRecords records;
    while (const std::unique_ptr<Task> frame = frames->next()) {
      note_frame(*decisions, *frame);
      records.add(frame->item.record);
    }
    decisions->close();
    has_pixels_ = false;
    return changed(frames_of(clip_, std::move(records)),
                   [decisions](Task& frame) { decisions->apply(frame.item.record); });
  }

  Frames with_pixels_again(Frames frames) {
    return std::exchange(has_pixels_, true) ? std::move(frames)
                                            : with_pixels(clip_, std::move(frames), with_.devices.card);
  }

  Frames through_steps(Frames frames) {
    if (tracks_.steps_need_pixels) frames = with_pixels_again(std::move(frames));
    return on_workers(std::move(frames), with_.scheduler, Work::steps, at_once_,
                      [](const Task& /*frame*/) { return true; });
  }

  const ClipServices& with_;
  const TrackPlan& tracks_;
  const FrameRecords* given_;
  video::Pipe* pipe_;
  OpenCard card_;  ///< A pipe has none, since the host could not read it too.
  bool searches_;
  Clip clip_;
  std::size_t at_once_ = 1;    ///< The frames that each lane may hold.
  bool keeps_pixels_ = false;  ///< Whether frames keep theirs while they wait for their tracks.
  bool has_pixels_ = true;     ///< Whether the frames of the latest node have theirs.
};

}  // namespace

std::size_t clips_at_once(const ClipServices& services) {
  // Which face is the repeat depends on the order of all frames.
  if (services.plan.unique) return 1;
  const int most = first_card(services) ? tuning::clips_at_once_on_a_card : tuning::clips_at_once;
  return std::clamp<std::size_t>(services.plan.max_memory / tuning::clip_bytes, 1,
                                 std::min(services.plan.device.threads, most));
}

std::shared_ptr<Sequence> run_clip(const Task& input, const ClipServices& services) {
  services.stats.meet(Subject::clip);
  return ClipRun(input, services).run();
}

}  // namespace facemill::pipeline
