// A task's record is parsed, and its file read, checked and perhaps decoded.
#pragma once

#include "core/system/file.h"
#include "pipeline/sources/inputs.h"
#include "pipeline/sources/tar_indexes.h"
#include "pipeline/step/stats.h"

namespace facemill::pipeline {

/// For any number of threads. What is wrong with an input fails its record; nothing is thrown for it.
class Reader {
 public:
  Reader(const Plan& plan, Stats& stats);

  /// Returns whether there is a picture to work on. Allocates no pixels.
  bool read(Task& task);
  /// Completes `origin.clip`, and reads the side files. Throws InputError.
  void open_clip(Task& task);
  /// Returns whether it worked.
  bool decode(Task& task) const;

 private:
  /// `copy` is the picture that stands in for the record's own, if any.
  void read_and_check(Task& task, const std::optional<Record>& copy);
  void read_file(Task& task, const Record& record);
  /// Reads the side files, and gives the record's own member.
  Blob read_sample(Task& task, const Record& record);

  const Plan& plan_;
  Stats& stats_;
  Namer namer_;
  TarIndexes tars_;
  bool carries_side_files_;
};

}  // namespace facemill::pipeline
