// FILE.resume, which a run keeps beside its --records FILE. It only grows, a line of hexadecimal numbers at a
// time:
//
//   facemill-resume 1 INPUTS STEPS MODELS   the version and the run's Fingerprint
//   f FILES BY_HASH                         the rest of the Fingerprint, and `Shard::tars_by_hash`
//   w KEY...                                these outputs are about to get their names
//   x KEY...                                but another program was quicker, so these are not ours
//   r LINE INPUT N GROWTH*N KEY...          a record: see Journal::Entry
//   c LINE                                  that record is of a frame, and a later one of its clip follows
//   z LINE BYTES                            the size of the files that a record lists
//   s ENTRIES                               so many r lines, and all that they tell of, are on the disk
//   e COUNT                                 the inputs ended after so many
//
// Each line is written before what it announces, so a run can die at any moment. The first release wrote no
// f, c, z or s.
#pragma once

#include <functional>

#include "core/system/file.h"
#include "pipeline/plan/plan.h"

namespace facemill::pipeline {

class Journal {
 public:
  struct Entry {
    std::uint64_t line = 0;   ///< The hash of the record's line.
    std::uint64_t input = 0;  ///< `Task::identity`
    /// The bytes that it added to each tar or stack, in chain order; then, if tars have parts, the samples.
    std::vector<std::uint64_t> growth;
    std::vector<std::uint64_t> keys;  ///< The outputs that it claimed.
    std::uint64_t file_bytes = 0;     ///< Goes into a z line, and comes back through `Visitor::size`.
    bool clip_goes_on = false;        ///< Likewise, a c line and `Visitor::clip_goes_on`.
  };

  struct Visitor {
    std::function<void(std::uint64_t key, bool ours)> output;
    std::function<void(const Entry&)> entry;
    std::function<void(std::uint64_t line, std::uint64_t bytes)> size;
    std::function<void(std::uint64_t line)> clip_goes_on;
    std::function<void(std::size_t entries)> synced;
    std::function<void(std::size_t count)> end;
  };

  struct Head {
    Fingerprint fingerprint;
    bool from_first_release = true;  ///< Then `fingerprint.files` is unknown.
    bool tars_by_hash = true;
  };

  /// That of the run which began the journal at `path`, if there is a sound one.
  static std::optional<Head> peek(const std::string& path);

  /// Locks it, and leaves it as it is.
  explicit Journal(std::string path);

  /// Whether it tells of anything done.
  bool has_news() const;
  bool was_begun_with(const Fingerprint& fingerprint) const;
  void start_afresh(const Settings& settings);
  /// Throws UsageError unless it is the journal of such a run.
  Head go_on(const Fingerprint& fingerprint);
  /// Returns the length of its whole lines.
  std::uint64_t read(const Visitor& visitor) const;

  /// These write at once.
  void intend(std::span<const std::uint64_t> keys);
  void disown(std::uint64_t key);
  void end(std::size_t count);
  void note_synced(std::size_t entries);
  /// This waits for the next write.
  void add(const Entry& entry);
  void flush();
  /// How many r lines it has.
  std::size_t entries() const { return entries_; }

 private:
  void append(char kind, std::span<const std::uint64_t> numbers);

  std::string path_;
  File file_;
  std::string unwritten_;
  std::size_t entries_ = 0;
};

}  // namespace facemill::pipeline
