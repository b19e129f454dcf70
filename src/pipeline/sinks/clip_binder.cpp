#include "pipeline/sinks/clip_binder.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <vector>

#include "pipeline/sinks/page_binder.h"

namespace facemill::pipeline {

video::WriterSettings writer_settings(const Settings& settings, const Record& clip, const Footage& footage) {
  video::WriterSettings made{.source = clip.path,
                             .container = std::string(video::container_of(footage.path)),
                             .encoding = settings.clips.encoding,
                             .is_excerpt = footage.track.has_value()};
  made.encoding.keeps_date = settings.chain[footage.link].keep.dates;
  made.encoding.threads = footage.track ? 1 : settings.device.threads;  // A crowd has many tracks at once.
  return made;
}

void ClipBinder::bind(Task& task) {
  const Record& record = task.item.record;
  const auto writes_video = [&](const Link& link) {
    return link.destination && link.destination->takes_video(record);
  };
  if (!task.frame) {
    // A clip that changed while it was read ends in an error, and not with its last frame.
    abandon(0);
    return failed_frame_.reset();
  }
  if (std::none_of(settings_.chain.begin(), settings_.chain.end(), writes_video)) return;
  const Stopwatch::Lap lap(stats_.write);
  try {
    if (!record.failed() && !failed_frame_) {
      for (const Footage& footage : task.footage) write(record, footage);
      finish_videos(task);
    } else if (!record.failed() && !task.clip_goes_on) {
      throw InputError("incomplete",
                       fmt::format("its video is not written, since frame {} failed", *failed_frame_));
    }
  } catch (const InputError& error) {
    withdraw(task, error);
  }
  if (record.failed()) abandon(record.frame.value());
  if (!task.clip_goes_on) failed_frame_.reset();
}

void ClipBinder::write(const Record& record, const Footage& footage) {
  const auto [entry, is_new] = videos_.try_emplace({footage.link, footage.track});
  auto& [draft, writer] = entry->second;
  if (is_new) {
    draft = {.link = footage.link, .output = {settings_.chain[footage.link].name, footage.path}};
    if (files_.look_ahead(draft, record)) files_.stage(draft, {});
    video::WriterSettings settings = writer_settings(settings_, record, footage);
    settings.path = draft.staged;
    settings.encoding.tries_nvenc = tries_nvenc_;
    if (!draft.staged.empty()) writer = video::open_writer(settings);
  }
  if (writer) writer->write(*footage.frame);
}

void ClipBinder::finish_videos(Task& task) {
  const std::vector<int>& ending = task.frame.value().ending_tracks;
  std::erase_if(videos_, [&](auto& entry) {
    const std::optional<int> track = entry.first.second;
    if (task.clip_goes_on && std::find(ending.begin(), ending.end(), track) == ending.end()) return false;
    Draft draft = entry.second.draft;
    if (entry.second.writer) entry.second.writer->finish();
    draft.file_bytes = status_of(draft.staged).value_or(FileStatus{}).size;
    task.unwrite_record();
    task.drafts.push_back(std::move(draft));
    return true;
  });
}

void ClipBinder::abandon(int frame) {
  if (!failed_frame_) failed_frame_ = frame;
  for (const auto& [key, video] : videos_) OutputFiles::discard({video.draft});
  videos_.clear();
}

}  // namespace facemill::pipeline
