// Where a run stands, in a file: one line of JSON, then little-endian floats. See docs/training.md.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace facemill::train {

inline constexpr int checkpoint_version = 1;

struct Checkpoint {
  int step = 0;  ///< The last one taken.
  int steps = 0;
  /// Whatever else decides the run's course, by the name that a user knows it by.
  std::map<std::string, std::string> run;
  std::vector<float> state;  ///< See Learner::state.
};

/// The file appears whole or not at all.
void write_checkpoint(const std::string& path, const Checkpoint& checkpoint);

/// Throws FatalError, naming the file, if it is damaged or of a newer version.
Checkpoint read_checkpoint(const std::string& path);

}  // namespace facemill::train
