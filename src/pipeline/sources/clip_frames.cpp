#include "pipeline/sources/clip_frames.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <future>
#include <thread>
#include <utility>

#include "core/cure.h"
#include "core/system/signals.h"
#include "pipeline/plan/tuning.h"
#include "pipeline/sources/given_faces.h"

namespace facemill::pipeline {
namespace {

/// Makes the tasks of one clip's frames.
class FrameMaker {
 public:
  explicit FrameMaker(const Clip& clip)
      : stop_(clip.stop),
        model_{.resumption = clip.input.resumption,
               .file = {.info = {.stored_size = clip.info.size(),
                                 .pixel_format = clip.info.pixel_format,
                                 .metadata = {.profile = profile_of(clip.info)}}},
               .frame =
                   ClipFrame{.info = clip.info, .is_rewritten = clip.plan.rewrites(clip.input.item.record)}} {
  }

  bool rewrites() const { return model_.frame->is_rewritten; }
  void stop_if_told() const {
    if (stop_.stop_requested()) throw Stopped();
  }

  std::unique_ptr<Task> task_for(Record record) const {
    auto task = std::make_unique<Task>(model_);
    task->item.record = std::move(record);
    return task;
  }

 private:
  std::stop_token stop_;
  Task model_;
};

class DecodedFrames final : public FrameStream {
 public:
  DecodedFrames(Clip& clip, std::unique_ptr<ClipDecoder> decoder)
      : clip_(clip), given_(clip.input.origin.given_frames.get()), decoder_(std::move(decoder)) {
    if (given_ != nullptr) given_->sort();
  }

  std::unique_ptr<Task> next() override {
    for (ClipDecoder::Decoded decoded; (decoded = decode()).frame;) {
      maker_.stop_if_told();
      ++clip_.frames;
      std::optional<Record> record = record_of(*decoded.frame);
      if (!record) continue;
      has_given_one_ = true;
      ++clip_.stats.frames_read;
      std::unique_ptr<Task> task = maker_.task_for(std::move(*record));
      task->frame->decoded = std::move(decoded.frame);
      task->frame->tracking.grey = std::move(decoded.grey);
      return task;
    }
    if (clip_.damage) return nullptr;
    clip_.damage = decoder_->damage();
    if (given_ != nullptr && next_given_ < given_->size())
      throw InputError("bad_record", fmt::format("a record is of frame {}, but the last is {}",
                                                 given_->frame_at(next_given_), clip_.frames - 1));
    if (!has_given_one_)
      throw InputError("bad_record", "none of its frames is both listed and due to be looked at");
    return nullptr;
  }

 private:
  /// A pipe cannot be read again, so its whole frames are kept if it breaks off.
  ClipDecoder::Decoded decode() try { return decoder_->next(); } catch (const InputError& error) {
    if (!clip_.input.origin.clip.pipe || !has_given_one_) throw;
    clip_.damage = error;
    return {};
  }

  bool is_due(const video::Frame& frame) {
    const Every& every = clip_.plan.clips.every;
    if (every.seconds == 0) return frame.number() % every.frames == 0;
    const double span = std::floor(frame.time() / every.seconds + 1e-6);
    return std::exchange(last_span_, span) != span;
  }

  /// Gives nothing if the frame is not looked at.
  std::optional<Record> record_of(const video::Frame& frame) {
    const bool is_listed = given_ == nullptr ||
                           (next_given_ < given_->size() && given_->frame_at(next_given_) == frame.number());
    if (!is_listed && maker_.rewrites())
      throw InputError("incomplete", with_cure(fmt::format("frame {} has no record", frame.number()),
                                               Cure::take_all_frames));
    if (!is_listed) return {};
    Record record = given_ != nullptr ? given_->at(next_given_++) : clip_.input.item.record;
    if (!is_due(frame)) return {};
    record.frame = frame.number();
    record.time = std::round(frame.time() * 1e6) / 1e6;
    if (clip_.info.stream) record.stream = clip_.info.stream;
    if (record.failed()) return record;
    if (const std::optional<FaceNeeds>& search = clip_.plan.tracks.search; search && search->fresh_boxes)
      record.forget_faces();
    try {
      fit_to_picture(record, clip_.info.size());
    } catch (const InputError& error) {
      throw InputError(error.code(), fmt::format("frame {}: {}", frame.number(), error.what()));
    }
    return record;
  }

  Clip& clip_;
  FrameMaker maker_{clip_};
  FrameRecords* given_;
  std::unique_ptr<ClipDecoder> decoder_;
  std::size_t next_given_ = 0;
  double last_span_ = -1;
  bool has_given_one_ = false;
};

class StoredFrames final : public FrameStream {
 public:
  StoredFrames(const Clip& clip, FrameRecords records) : maker_(clip), records_(std::move(records)) {}

  std::unique_ptr<Task> next() override {
    maker_.stop_if_told();
    if (next_ == records_.size()) return nullptr;
    return maker_.task_for(records_.at(next_++));
  }

 private:
  FrameMaker maker_;
  FrameRecords records_;
  std::size_t next_ = 0;
};

class HostCheck final : public FrameStream {
 public:
  HostCheck(const Clip& clip, Frames frames) : frames_(std::move(frames)) {
    std::packaged_task read([&clip](const std::stop_token& stop) {
      block_signals_on_this_thread();
      const std::unique_ptr<video::Reader> reader = video::open_reader(
          clip.input.origin.clip, clip.plan.max_pixels,
          std::min(clip.plan.device.threads, tuning::checking_threads), {}, video::Reading::check);
      while (reader->next()) {
        if (stop.stop_requested() || clip.stop.stop_requested()) throw Stopped();
      }
    });
    verdict_ = read.get_future().share();
    thread_ = std::jthread(std::move(read));
  }

  std::unique_ptr<Task> next() override {
    std::unique_ptr<Task> task = frames_->next();
    if (!task) verdict_.get();
    return task;
  }

 private:
  Frames frames_;
  std::shared_future<void> verdict_;
  std::jthread thread_;
};

}  // namespace

double Clip::rate() const { return plan.clips.rate_of(info); }

Frames read_frames(Clip& clip, std::unique_ptr<ClipDecoder> decoder) {
  return std::make_unique<DecodedFrames>(clip, std::move(decoder));
}

Frames frames_of(const Clip& clip, FrameRecords records) {
  return std::make_unique<StoredFrames>(clip, std::move(records));
}

Frames with_pixels(const Clip& clip, Frames frames, const OpenCard& card) {
  const auto decoder = std::make_shared<ClipDecoder>(clip.input.origin.clip, clip.plan, card,
                                                     ClipDecoder::Grey::without, clip.stats);
  return changed(std::move(frames), [decoder](Task& task) {
    task.frame->decoded = decoder->skip_to(task.item.record.frame.value());
  });
}

Frames checked_on_host(const Clip& clip, Frames frames) {
  return std::make_unique<HostCheck>(clip, std::move(frames));
}

std::size_t guess_frames(const Task& clip, const Plan& plan) try {
  if (clip.origin.given_frames) return clip.origin.given_frames->size();
  const video::Info info = video::open_reader({clip.item.record.path}, plan.max_pixels, 1)->info();
  return static_cast<std::size_t>(std::ceil(info.frames_announced * plan.clips.rate_of(info) / info.rate));
} catch (const InputError&) {
  return 1;
}

}  // namespace facemill::pipeline
