// Telling clips from photos among the inputs.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "pipeline/step/task.h"

namespace facemill::pipeline {

/// By its name, unless it holds a picture. A frame that came through a pipe is known by its time.
bool is_clip(const Record& record);

video::Source clip_source(std::string name, const Blob& bytes);

/// A quick look at a record's line, which never misses one of a clip.
bool may_name_a_clip(std::string_view line);

/// Whether an error's code is one of those for a cut or damaged clip.
inline bool means_damage(std::string_view code) { return code == "truncated" || code == "damaged"; }

/// Gathers the records of a clip's frames, which follow one another, into one task.
class GivenFrames {
 public:
  explicit GivenFrames(std::function<void(std::unique_ptr<Task>)> visit) : visit_(std::move(visit)) {}

  void add(const Record& frame);
  /// Whether there is a record for each of the `frames` that the records say the clip has.
  bool is_complete() const { return clip_ && std::cmp_equal(clip_->origin.given_frames->size(), frames_); }
  /// Whether it is the error record that follows the frames which were salvaged from the latest clip.
  bool tells_of_salvage(const Record& record) const;
  /// Visits the clip in hand, if there is one.
  void close();

 private:
  std::function<void(std::unique_ptr<Task>)> visit_;
  std::unique_ptr<Task> clip_;
  int frames_ = 0;
  std::string latest_path_;
};

}  // namespace facemill::pipeline
