// Where records go.
//
// A resumed run meets the same inputs in the same order. It copies each finished record to FILE.partial, with
// the retried ones in their places, and renames that to FILE once it has caught up. So FILE is always sound.
//
// A FILE that is to be replaced may be what feeds the pipe on stdin. Then the run works on FILE.new until its
// end. A FILE that is to be kept has the run's records merged into it, and then has no journal.
#pragma once

#include "core/system/publish.h"
#include "pipeline/resume/earlier_run.h"
#include "pipeline/resume/group_sync.h"
#include "pipeline/resume/kept_records.h"

namespace facemill::pipeline {

/// Starts with the files that the command line names.
struct NamedInputs : InputGuard {
  explicit NamedInputs(const Plan& plan) {
    if (plan.inputs.operands.empty()) protect("-");
    for (const std::string& path : plan.inputs.operands) protect(path);
    for (const std::string& path : plan.named_files) protect(path);
  }
};

/// The file that a resumed run goes on with: `records`, or else its FILE.new.
std::string records_under_way(const std::string& records);

class RecordLog {
 public:
  /// Throws UsageError if the file is in the way, or is not that of the run to be resumed.
  RecordLog(const Plan& plan, const InputGuard& inputs);
  RecordLog(const RecordLog&) = delete;
  RecordLog& operator=(const RecordLog&) = delete;
  ~RecordLog() { tidy_up(); }

  /// Empties the file unless the run resumes. Call it once nothing else stands in the way of the run.
  void start();

  /// Null unless records go to a regular file.
  Journal* journal() { return journal_ ? &*journal_ : nullptr; }
  /// Null unless the run resumes.
  const EarlierRun* earlier() const { return earlier_ ? &*earlier_ : nullptr; }
  /// Whether the earlier run wrote this output, or was about to. For any thread.
  bool owns(std::uint64_t key) const { return earlier_ && earlier_->owns(key); }

  // For the source; see EarlierRun.
  bool match(Task& task);
  void inputs_ended();

  // For the commit.
  /// Whether the earlier run's later records are still to be copied.
  bool is_catching_up() const { return catching_up_ && earlier_ && caught_ < earlier_->count(); }
  /// Gives those up. The source must be waiting.
  void forget_the_rest();
  void add(const Task& task, Journal::Entry entry);
  /// Adds the line of a record that no run will resume.
  void add(std::string_view line);
  void flush();
  /// Call it only when every input has its record.
  void finish();
  /// Removes what is of no use to a later run.
  void tidy_up() const;

 private:
  void open_file();
  void catch_up();

  const Plan& plan_;
  std::string path_ = plan_.records;  ///< Or FILE.new.
  std::optional<File> file_;
  std::optional<Journal> journal_;
  std::optional<Journal> replaced_journal_;  ///< Held for its lock, while the run works on another file.
  std::optional<KeptRecords> kept_;
  std::optional<EarlierRun> earlier_;
  GroupSync sync_{plan_};
  std::string unwritten_;
  std::uint64_t written_bytes_ = 0;
  std::size_t count_ = 0;
  std::size_t caught_ = 0;  ///< Of the earlier records, how many have been copied, redone or dropped.
  bool catching_up_ = false;
};

}  // namespace facemill::pipeline
