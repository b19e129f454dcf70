// The last stage, on one thread and in input order: files get their names, sinks grow, and records go out.
#pragma once

#include "engine/cpu/thread_pool.h"
#include "pipeline/run/observer.h"
#include "pipeline/sinks/sequence.h"

namespace facemill::pipeline {

class Commit {
 public:
  /// Resumes the sinks, and starts the log.
  Commit(const Plan& plan, const Sinks& sinks, RecordLog& log, OutputFiles& files, Observer& observer);

  /// Whether a successful retry means redoing all that came after it, as rows and members must stay in order.
  bool keeps_order() const { return !growing_.empty(); }

  /// Takes the next input, or page of one. Its records may wait until `flush`.
  void add(std::unique_ptr<Task> task);
  /// Formats and writes the records of all that has been published.
  void flush();
  /// Call it only when every input has been added.
  void finish();

 private:
  struct Published {
    std::unique_ptr<Task> task;
    Journal::Entry entry;
  };

  void resume_sinks(EarlierRun::Progress progress);
  void release(Sequence& sequence);
  void end_pages();
  void check_sinks(const Task& task) const;
  const Task& publish(std::unique_ptr<Task> task);
  Journal::Entry add_to_sinks(Task& task);

  const Plan& plan_;
  const Sinks& sinks_;
  RecordLog& log_;
  OutputFiles& files_;
  Observer& observer_;
  std::vector<std::size_t> growing_;  ///< The links whose sinks have checkpoints.
  std::optional<Sequence> pages_;     ///< The picture file that is under way.
  std::vector<Published> published_;
  cpu::ThreadPool formatters_;
};

}  // namespace facemill::pipeline
