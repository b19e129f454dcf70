#include "cuda/tuning_cache.h"

#include <fstream>

#include "core/bytes.h"
#include "core/error.h"
#include "core/file.h"

namespace facemill::cuda {

TuningCache::TuningCache(std::string path) : path_(std::move(path)) { merge_file(); }

void TuningCache::merge_file() {
  std::ifstream file(path_);
  std::string problem;
  for (int choice = 0; file >> problem >> choice;) choices_.emplace(problem, choice);
}

int TuningCache::choice(const std::string& problem, const std::function<int()>& tune) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = choices_.find(problem); known != choices_.end()) return known->second;
  const int tuned = tune();
  merge_file();  // Another process may have added to it, and its choice then stands.
  const int chosen = choices_.emplace(problem, tuned).first->second;
  std::string text;
  for (const auto& [name, choice] : choices_) text += name + " " + std::to_string(choice) + "\n";
  try {
    replace_file(path_, bytes_of(text));
  } catch (const FatalError&) {  // NOLINT(bugprone-empty-catch): the choice still holds for this run.
  }
  return chosen;
}

}  // namespace facemill::cuda
