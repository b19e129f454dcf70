#pragma once

#include <memory>

#include "pipeline/sinks/output_files.h"

namespace facemill::pipeline {

/// Fails a task that has been encoded, and discards its drafts.
void withdraw(Task& task, const InputError& error);

/// Holds back the pages of a file until its last has come, and makes one TIFF of them. For the commit's
/// thread.
class PageBinder {
 public:
  using Owned = std::vector<std::unique_ptr<Task>>;

  PageBinder(const Settings& settings, OutputFiles& files) : settings_(settings), files_(files) {}

  /// Takes tasks in input order, and returns those that can be committed. `last`: no more will come.
  Owned pass(Owned tasks, bool last);

 private:
  void close_file(Owned& ready);
  void bind(std::size_t link);

  const Settings& settings_;
  OutputFiles& files_;
  Owned pages_;
  int seen_ = 0;  ///< Pages of the current file, held or not.
};

}  // namespace facemill::pipeline
