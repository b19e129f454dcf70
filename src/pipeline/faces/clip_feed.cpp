#include "pipeline/faces/clip_feed.h"

#include <algorithm>
#include <string>
#include <vector>

#include "pipeline/faces/output_checks.h"
#include "pipeline/plan/tuning.h"
#include "pipeline/step/frames.h"

namespace facemill::pipeline {
namespace {

/// What the stages that know only photos need to be told of a frame.
image::Info as_photo(const video::Info& clip) {
  return {.stored_size = clip.size(),
          .pixel_format = clip.pixel_format,
          .metadata = {.profile = profile_of(clip)}};
}

bool is_left_to_the_survey(const Link& link) { return link.plan.of_tracks.is_all; }

std::size_t surveys_at_once(const Surveying& with) {
  const int most = with.first_card() ? tuning::clips_at_once_on_a_card : tuning::clips_at_once;
  return std::min<std::size_t>(std::min(with.settings.device.threads, most),
                               with.settings.max_memory / tuning::survey_bytes);
}

}  // namespace

void ClipFeed::add(std::unique_ptr<Task> task) {
  if (!task->is_clip || task->replayed) {
    flush();
    return services_.pass_on(std::move(task));
  }
  if (!analysts_) {
    const auto note_input = [&files = services_.files](const std::string& path) { files.note_input(path); };
    analysts_.emplace(settings_, services_.devices(), note_input, services_.stats);
  }
  const Surveying with{settings_, *analysts_, services_.files, services_.stats, stop_.get_token()};
  std::future<Survey> survey =
      std::async(std::launch::async, [&clip = *task, with] { return survey_clip(clip, with); });
  waiting_.push_back({std::move(task), std::move(survey)});
  if (waiting_.size() >= surveys_at_once(with)) pass_on_oldest();
}

void ClipFeed::flush() {
  while (!waiting_.empty()) pass_on_oldest();
}

void ClipFeed::pass_on_oldest() {
  Waiting oldest = std::move(waiting_.front());
  waiting_.pop_front();
  if (attempt_on(*oldest.task, [&] { pass_on_frames(*oldest.task, oldest.survey.get()); })) return;
  services_.pass_on(std::move(oldest.task));
}

void ClipFeed::pass_on_frames(const Task& clip, const Survey& survey) const {
  const Record& of_clip = clip.item.record;
  std::optional<FrameSource> source;
  if (settings_.writes() || !std::ranges::all_of(settings_.chain, is_left_to_the_survey))
    source.emplace(of_clip.path, settings_, analysts_.value().card(), FrameSource::Grey::without,
                   services_.stats);
  const Task model{
      .identity = clip.identity, .earlier_lines = clip.earlier_lines, .info = as_photo(survey.info)};
  for (std::size_t i = 0; i < survey.records.size(); ++i) {
    auto task = std::make_unique<Task>(model);
    Record& record = task->item.record = survey.records.at(i);
    record.frames = survey.frames;
    ClipFrame& frame = task->frame.emplace(ClipFrame{source ? source->skip_to(record.frame.value()) : nullptr,
                                                     survey.info, is_rewritten(settings_, of_clip)});
    for (const FaceRecord& face : record.faces.value_or(std::vector<FaceRecord>())) {
      if (face.track && survey.last_frames.at(*face.track) == record.frame)
        frame.ending_tracks.push_back(*face.track);
    }
    if (settings_.uses_faces()) survey.verdicts.apply(record);
    task->clip_goes_on = i + 1 < survey.records.size();
    services_.pass_on(std::move(task));
  }
}

}  // namespace facemill::pipeline
