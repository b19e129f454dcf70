#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "core/system/draft_file.h"

namespace facemill::pipeline {

/// A file of records that is to be kept, and only added to. An input that has a sound record in it keeps that
/// line, byte for byte. The file is replaced in one step, at the run's end.
class KeptRecords {
 public:
  /// Throws UsageError if a review has the file open.
  explicit KeptRecords(const std::string& path);

  /// Takes the line that the run has made for its next input.
  void add(std::string_view line);
  /// The lines of inputs that the run has not met come last.
  void finish();

 private:
  struct OldLine {
    std::uint64_t offset = 0;
    std::size_t bytes = 0;
    bool has_failed = false;
  };

  void copy(const OldLine& line);

  File old_;
  DraftFile merged_;
  std::multimap<std::uint64_t, OldLine> unmet_;  ///< By a hash of what each is of.
  std::size_t kept_ = 0;
};

}  // namespace facemill::pipeline
