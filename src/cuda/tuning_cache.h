#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>

namespace facemill::cuda {

/// Remembers, in a file, which algorithm won for each problem. Timings vary, so without it two runs could
/// choose differently and give different bits. For any number of threads. A file that is damaged or cannot be
/// written only costs tuning again.
class TuningCache {
 public:
  explicit TuningCache(std::string path);

  /// `problem` holds no white space. Only one `tune` runs at a time, which also keeps its timings clean.
  int choice(const std::string& problem, const std::function<int()>& tune);

 private:
  void merge_file();

  std::string path_;
  std::mutex mutex_;
  std::map<std::string, int> choices_;
};

}  // namespace facemill::cuda
