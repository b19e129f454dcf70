#pragma once

#include <memory>

#include "core/system/file.h"
#include "pipeline/step/task.h"

namespace facemill::pipeline {

/// A queue of finished tasks in a file, since a long clip has too many to hold. It keeps what the commit
/// needs: the record, the drafts and the resumption.
class TaskSpool {
 public:
  explicit TaskSpool(File file) : file_(std::move(file)) {}

  void push(const Task& task);
  /// Requires that it is not empty.
  std::unique_ptr<Task> pop();
  bool empty() const { return start_ == end_; }

 private:
  File file_;
  std::uint64_t start_ = 0;
  std::uint64_t end_ = 0;
};

}  // namespace facemill::pipeline
