// FILE.resume, which a run keeps beside its --records FILE. Its head says what the run was begun with:
//
//   facemill-resume 2 INPUTS STEPS FILES TURNS   the version, the Fingerprint's hashes, and
//   `Shard::takes_turns` v RELEASE                                    the program's version i NAME each
//   built-in model that was installed m FINGERPRINT                                each model that the plan
//   uses
//
// Then it only grows, a line of hexadecimal numbers at a time:
//
//   w KEY...                                     these outputs are about to get their names
//   x KEY...                                     but another program was quicker, so these are not ours
//   r LINE INPUT N (BYTES SAMPLES)*N KEY...      a record: see Journal::Entry
//   c LINE                                       that record is of a frame, and a later one of its clip
//   follows z LINE BYTES                                 the size of the files that a record lists s ENTRIES
//   so many r lines, and all that they tell of, are on the disk e COUNT the inputs ended after so many
//
// Each line is written before what it announces, so a run can die at any moment.
#pragma once

#include <functional>

#include "core/system/file.h"
#include "pipeline/plan/plan.h"

namespace facemill::pipeline {

/// What a record has added to a sink's file.
struct Growth {
  std::uint64_t bytes = 0;
  std::uint64_t samples = 0;

  void operator+=(Growth more) {
    bytes += more.bytes;
    samples += more.samples;
  }
};

class Journal {
 public:
  struct Entry {
    std::uint64_t line = 0;           ///< The hash of the record's line.
    std::uint64_t input = 0;          ///< `Resumption::identity`
    std::vector<Growth> growth;       ///< For each sink that has a checkpoint, in chain order.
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
    bool takes_turns = true;
    std::string release;
    Installed installed;

    /// Throws UsageError unless a run with this fingerprint may go on.
    void require(const Fingerprint& other) const;
    std::string text() const;
  };

  /// Gives the head of the run which began the journal at `path`, if there is a sound one.
  static std::optional<Head> peek(const std::string& path);

  /// The numbers of a whole line of the journal at `path`, and the line that holds these. Throws UsageError.
  static std::vector<std::uint64_t> numbers_in(std::string_view line, const std::string& path);
  static std::string line_of(char kind, std::span<const std::uint64_t> numbers);
  /// A power cut can leave zeros where the last lines were to go.
  static bool is_whole(std::string_view line);

  /// Locks it, and leaves it as it is.
  explicit Journal(std::string path);

  /// Whether it tells of anything done.
  bool has_news() const;
  bool was_begun_with(const Fingerprint& fingerprint) const;
  void start_afresh(const Plan& plan);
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
