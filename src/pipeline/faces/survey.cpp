#include "pipeline/faces/survey.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "core/system/signals.h"
#include "pipeline/faces/examiner.h"
#include "pipeline/faces/frame_linker.h"
#include "pipeline/faces/output_checks.h"
#include "pipeline/sources/given_faces.h"

namespace facemill::pipeline {
namespace {

/// The frames that are looked at in a second.
double rate_of(const video::Info& info, const Every& every) {
  return every.seconds > 0 ? std::min(info.rate, 1 / every.seconds) : info.rate / every.frames;
}

class Surveyor {
 public:
  Surveyor(const Task& clip, const Surveying& with)
      : clip_(clip.item.record), given_(clip.given_frames.get()), with_(with), settings_(with.settings) {}

  Survey run() {
    if (given_ != nullptr) given_->sort();
    Survey survey = read_through();
    if (given_ != nullptr && next_given_ < given_->size())
      throw InputError("bad_record", fmt::format("a record is of frame {}, but the last is {}",
                                                 given_->frame_at(next_given_), survey.frames - 1));
    check_frame_count(settings_, clip_, survey.records.size(), survey.frames);
    const Analysis& analysis = settings_.clips.analysis;
    if (settings_.uses_faces() && (analysis.fits || analysis.names)) examine(survey);
    return survey;
  }

 private:
  void stop_if_told() const {
    if (with_.stop.stop_requested()) throw Stopped();
  }

  bool wants_new_faces() const {
    return std::any_of(settings_.chain.begin(), settings_.chain.end(),
                       [](const Link& link) { return link.plan.of_tracks.new_faces; });
  }

  bool is_due(const video::Frame& frame) {
    const Every& every = settings_.clips.every;
    if (every.seconds == 0) return frame.number() % every.frames == 0;
    const double span = std::floor(frame.time() / every.seconds + 1e-6);
    return std::exchange(last_span_, span) != span;
  }

  /// Nothing if the frame is not looked at.
  std::optional<Record> record_of(const video::Frame& frame, Size size) {
    const bool is_given =
        given_ != nullptr && next_given_ < given_->size() && given_->frame_at(next_given_) == frame.number();
    if (given_ != nullptr && !is_given) return {};
    Record record = is_given ? given_->at(next_given_++) : clip_;
    if (!is_due(frame)) return {};
    record.frame = frame.number();
    record.time = std::round(frame.time() * 1e6) / 1e6;
    if (record.failed()) return record;
    if (wants_new_faces()) record.forget_faces();
    try {
      fit_to_picture(record, size);
    } catch (const InputError& error) {
      throw InputError(error.code(), fmt::format("frame {}: {}", frame.number(), error.what()));
    }
    return record;
  }

  Survey read_through() {
    const bool finds =
        settings_.uses_faces() && (given_ == nullptr || !given_->all_have_faces() || wants_new_faces());
    FrameSource source(clip_.path, settings_, with_.first_card(), FrameSource::Grey{finds}, with_.stats);
    const video::Info& info = source.info();
    check_outputs(settings_, with_.files, clip_, info);
    Survey survey{.info = info, .verdicts = {settings_.clips, rate_of(info, settings_.clips.every)}};
    const auto keep = [&](const Record& record) {
      for (const FaceRecord& face : record.faces.value_or(std::vector<FaceRecord>())) {
        if (face.track) survey.last_frames[*face.track] = record.frame.value();
      }
      survey.records.add(record);
      ++with_.stats.frames_surveyed;
    };
    FrameLinker linker(with_.analysts, info, rate_of(info, settings_.clips.every), keep);
    for (FrameSource::Decoded decoded; (decoded = source.next()).frame; ++survey.frames) {
      stop_if_told();
      if (std::optional<Record> record = record_of(*decoded.frame, info.size()))
        finds ? linker.add(std::move(decoded), std::move(*record)) : keep(*record);
    }
    linker.finish();
    return survey;
  }

  /// Reads the clip again, now that its tracks are known.
  void examine(Survey& survey) const {
    FrameSource source(clip_.path, settings_, with_.analysts.card(), FrameSource::Grey::without, with_.stats);
    Examiner examiner(with_.analysts, settings_.clips.analysis, survey.info,
                      rate_of(survey.info, settings_.clips.every), survey.verdicts);
    for (std::size_t i = 0; i < survey.records.size(); ++i) {
      stop_if_told();
      examiner.add(source.skip_to(survey.records.frame_at(i)), survey.records.at(i));
    }
    survey.records = examiner.finish();
  }

  const Record& clip_;
  FrameRecords* given_;
  const Surveying& with_;
  const Settings& settings_;
  std::size_t next_given_ = 0;
  double last_span_ = -1;
};

}  // namespace

Survey survey_clip(const Task& clip, const Surveying& with) { return Surveyor(clip, with).run(); }

std::size_t guess_frames(const Task& clip, const Settings& settings) try {
  if (clip.given_frames) return clip.given_frames->size();
  const video::Info info = video::open_reader(clip.item.record.path, settings.max_pixels, 1)->info();
  return static_cast<std::size_t>(
      std::ceil(info.frames_announced * rate_of(info, settings.clips.every) / info.rate));
} catch (const InputError&) {
  return 1;
}

}  // namespace facemill::pipeline
