// Gives files their names so that nothing is lost.
//
// Encoders write each file into a hidden folder. The commit then renames it, in input order, so which of two
// inputs gets a name never depends on timing, and a file with its final name is whole.
#pragma once

#include <mutex>

#include "core/hash.h"
#include "core/system/file_system.h"
#include "pipeline/resume/record_log.h"

namespace facemill::pipeline {

/// For any thread, unless said otherwise.
class OutputFiles {
 public:
  /// Throws UsageError if a file stands where a folder must be.
  OutputFiles(const Plan& plan, RecordLog& log, InputGuard& inputs);
  OutputFiles(const OutputFiles&) = delete;
  OutputFiles& operator=(const OutputFiles&) = delete;
  ~OutputFiles() { tidy_up(); }

  /// Removes what was never named.
  void tidy_up() const;

  /// Whether inputs must be made known, since existing files may be replaced.
  bool guards_inputs() const;
  void note_input(const std::string& path) { inputs_.protect(path); }
  bool resumes() const { return log_.earlier() != nullptr; }
  /// For walks: see WalkVisitor.
  bool is_output(const std::string& canonical, bool is_folder) const;

  // For encoders.
  /// Sets the draft's key and obstacle. Returns whether its contents are needed. Throws InputError.
  bool look_ahead(Draft& draft, const Record& record) const;
  void stage(Draft& draft, ByteView contents);
  /// A new name in the link's hidden folder.
  std::string staged_path(std::size_t link);
  static void discard(const std::vector<Draft>& drafts);
  /// A file without a name, on the file system of the outputs if there are any, since it may grow as large.
  File scratch_file();

  /// Throws InputError unless the drafts could get their names now. Returns their keys.
  std::vector<std::uint64_t> check(const std::vector<Draft>& drafts) const;

  // For the commit.
  /// Names all of a task's files or none, and returns the keys that it now holds. Throws InputError.
  std::vector<std::uint64_t> publish(const std::vector<Draft>& drafts);
  void set_claims(HashSet claims);
  /// For a tar, a stack or a sheet. Says whether a file that is there may go. Throws UsageError if `path`
  /// must not be written.
  Replace reserve(const std::string& path);

 private:
  void remove_replaced();
  void rename_all(const std::vector<Draft>& drafts);

  const Plan& plan_;
  RecordLog& log_;
  InputGuard& inputs_;
  OutputKeys keys_{plan_};
  std::vector<std::string> staging_;  ///< Each link's hidden folder, if it writes files.
  std::atomic<std::size_t> staged_ = 0;
  mutable std::mutex mutex_;
  std::vector<std::string> replaced_;  ///< Old files, of which encoders remove one for each that they write.

  /// The keys of files that we wrote, and the complements of those of files that were there and were kept.
  HashSet claims_;
};

/// Fails a task that has been encoded, and discards its drafts.
void withdraw(Task& task, const InputError& error);

}  // namespace facemill::pipeline
