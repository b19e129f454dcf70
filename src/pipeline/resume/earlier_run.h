#pragma once

#include <atomic>

#include "core/hash.h"
#include "core/system/lines.h"
#include "pipeline/resume/journal.h"
#include "pipeline/resume/output_keys.h"
#include "pipeline/step/task.h"

namespace facemill::pipeline {

/// What the run that is being resumed left, as far as it still holds.
class EarlierRun {
 public:
  /// What finished records account for.
  struct Progress {
    HashSet claims;
    std::vector<Growth> checkpoints;  ///< It is empty if no record has added to a sink.
  };

  /// Looks at every output. Throws UsageError if the journal is another run's, or the records have been
  /// edited.
  EarlierRun(const Plan& plan, const std::string& records, Journal& journal);

  /// How many of its records are of use.
  std::size_t count() const { return count_; }
  /// How many inputs it had, if it came to their end.
  std::optional<std::size_t> total() const { return total_; }
  /// Whether it wrote this output, or was about to. For any thread.
  bool owns(std::uint64_t key) const { return owned_.contains(key) && !disowned_.contains(key); }
  /// Whether its journal has a record with this hash for this input.
  bool knows(std::uint64_t line, std::uint64_t input) const;
  /// That of its first `count` records.
  Progress progress(std::size_t count) const;

  // For the source. Both throw UsageError if the inputs are not the earlier run's.
  /// Marks the task as replayed if it is finished. Returns whether it is to be done among the finished ones.
  /// A finished clip is replayed frame by frame: match it again while it has `clip_goes_on`.
  bool match(Task& task);
  void inputs_ended();
  /// From now on, every task is new. For any thread.
  void forget_the_rest() { forgotten_ = true; }

 private:
  struct Ledger;

  Ledger read_journal();
  void check_records(const std::string& path, const Ledger& ledger);
  bool files_are_intact(const std::string& line, const Ledger& ledger) const;
  bool is_finished(std::string_view line) const;
  void next_line();
  /// Passes all the lines of a clip.
  void next_input();

  const Plan& plan_;
  const Journal& journal_;
  OutputKeys keys_{plan_};
  File file_;
  /// Another version of the program began it, and may have passed over kinds of file that are inputs now.
  bool is_of_another_release_;
  HashSet going_on_;  ///< Lines of frames that are not their clip's last.
  std::size_t count_ = 0;
  std::optional<std::size_t> total_;
  HashSet known_, inputs_, owned_, disowned_;
  HashSet stale_;  ///< Lines whose files are missing or cut short.

  LineReader lines_{bytes_from(file_)};
  std::string line_;  ///< The next to be matched; empty after the last.
  std::size_t passed_ = 0;
  std::size_t new_inputs_ = 0;
  std::atomic<bool> forgotten_ = false;
};

}  // namespace facemill::pipeline
