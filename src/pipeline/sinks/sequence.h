#pragma once

#include "pipeline/sinks/sink.h"
#include "pipeline/sinks/task_spool.h"

namespace facemill::pipeline {

/// One input on its way through all sinks: a clip's frames, a file's pages, or a photo, which is a sequence
/// of one. Frames are held until the input has ended, so that a clip which proves to be damaged leaves
/// nothing. A clip from a pipe may never end, so each of its frames is held only until the next has come.
class Sequence {
 public:
  /// Begins it in every sink. `input` is a clip, or a file's first picture. Throws InputError for a clip that
  /// cannot be written.
  Sequence(const Sinks& sinks, OutputFiles& files, const Task& input);

  /// Whether this is a later page of the same file.
  bool goes_on_with(const Record& record) const { return record.is_later_page_than(last_); }

  // An InputError from these two fails the whole clip. Then call `abandon`.
  /// Takes the frames in order. It gives back the task whose fate nothing later can change, if there is one.
  std::unique_ptr<Task> add(std::unique_ptr<Task> frame);
  /// `frames` is how many a clip has.
  void end(std::optional<int> frames = {});
  /// Has the error record of a salvaged clip follow its frames.
  void add_failure(const Task& failure);
  void abandon();

  /// After `end`, gives the frames that were held, and then null. Call `published` for each.
  std::unique_ptr<Task> take();
  void published(const Task& frame);

 private:
  void hand_over(Task& frame);

  OutputFiles& files_;
  bool is_clip_;
  bool is_piped_;
  std::unique_ptr<Task> latest_;  ///< Of a pipe.
  std::vector<std::unique_ptr<Muxer>> muxers_;
  std::optional<TaskSpool> held_;
  Record last_;  ///< It has only what tells pages apart.
  std::optional<int> frames_;
};

}  // namespace facemill::pipeline
