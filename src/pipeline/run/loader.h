// Brings a batch's pictures onto a worker's back end.
#pragma once

#include "pipeline/sources/reader.h"
#include "pipeline/step/step.h"

namespace facemill::pipeline {

class Loader {
 public:
  Loader(Workbench& workbench, const Reader& reader, Stats& stats)
      : workbench_(workbench), backend_(workbench.backend()), reader_(reader), stats_(stats) {}

  /// Gives each item its source, and that as its only view. A file that cannot be decoded fails its record.
  void load(Tasks tasks, bool decodes_jpegs);

  /// How long it has waited for the back end to decode JPEGs.
  double decoding_seconds() const { return decoding_.seconds(); }

 private:
  void load_frames(Tasks tasks);
  /// Returns the tasks that are left without a picture.
  std::vector<Task*> decode_on_device(Tasks tasks);

  Workbench& workbench_;
  Backend& backend_;
  const Reader& reader_;
  Stats& stats_;
  Stopwatch decoding_;
};

}  // namespace facemill::pipeline
