#include "cuda/tuning_cache.h"

#include <fstream>
#include <sstream>

#include "core/paths.h"
#include "core/system/file_system.h"

namespace facemill::cuda {

TuningCache::TuningCache(std::string path) : path_(std::move(path)) { merge_file(); }

void TuningCache::merge_file() {
  std::ifstream file(path_);
  for (std::string line; std::getline(file, line);) {
    std::string problem;
    int choice = 0;
    if (std::istringstream(line) >> problem >> choice) choices_.emplace(problem, choice);
  }
}

int TuningCache::choice(const std::string& problem, const std::function<int()>& tune) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = choices_.find(problem); known != choices_.end()) return known->second;
  const int tuned = tune();
  // Lines are only ever appended, and a problem's first one stands, so processes that tune at once agree.
  make_folders(folder_of(path_));
  std::ofstream(path_, std::ios::app) << problem << ' ' << tuned << '\n';
  merge_file();
  return choices_.emplace(problem, tuned).first->second;
}

}  // namespace facemill::cuda
