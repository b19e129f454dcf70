// The last stage, on one thread and in input order: files get their names, sinks grow, and records go out.
#pragma once

#include "pipeline/sinks/sinks.h"

namespace facemill::pipeline {

class Commit {
 public:
  /// Throws UsageError.
  Commit(const Settings& settings, RecordLog& log, OutputFiles& files);

  /// Whether a successful retry means redoing all that came after it, as rows and members must stay in order.
  bool keeps_order() const { return !growing_.empty(); }

  void commit(const std::vector<std::unique_ptr<Task>>& tasks);
  /// Call it only when every input has been committed.
  void finish();

 private:
  void go_on_from(EarlierRun::Progress progress);
  void check_sinks(const Task& task);
  Journal::Entry publish(Task& task);

  RecordLog& log_;
  OutputFiles& files_;

  std::vector<std::unique_ptr<Sink>> sinks_;  ///< For each link, perhaps null.
  std::vector<std::size_t> growing_;          ///< The links that write a tar or a stack.
  bool has_parts_ = false;
};

}  // namespace facemill::pipeline
