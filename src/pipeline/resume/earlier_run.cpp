#include "pipeline/resume/earlier_run.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "core/cure.h"
#include "core/paths.h"
#include "core/system/messages.h"
#include "core/system/signals.h"
#include "pipeline/records/json.h"
#include "pipeline/resume/intact.h"
#include "pipeline/resume/tar_parts.h"

namespace facemill::pipeline {

namespace {

using Growths = std::unordered_map<std::uint64_t, std::vector<Growth>>;

std::uint64_t pair_of(std::uint64_t line, std::uint64_t other) { return hash_of("", line + 3 * other); }

bool has_failed(std::string_view line) { return status_of_line(line) > Status::no_face; }

[[noreturn]] void refuse_other_inputs(std::string_view cause) {
  throw UsageError(with_cure(fmt::format("cannot resume with other inputs: {}", cause), Cure::other_records));
}

/// The tars and stacks of a chain, read from their starts, a record's share at a time.
class GrownFiles {
 public:
  explicit GrownFiles(const Plan& plan) {
    for (const Link& link : plan.chain) {
      if (link.destination && link.destination->grows()) files_.push_back({parts_on_disk(*link.destination)});
    }
  }

  bool empty() const { return files_.empty(); }

  /// Whether they hold so many more bytes each.
  bool take(std::span<const Growth> growth, bool synced) {
    for (std::size_t i = 0; i < std::min(growth.size(), files_.size()); ++i) {
      if (!files_[i].take(growth[i].bytes, synced)) return false;
    }
    return true;
  }

 private:
  struct Grown {
    std::vector<GrownPart> parts;
    std::size_t next = 0;
    std::uint64_t taken = 0;  ///< Of that part.

    bool take(std::uint64_t bytes, bool synced) {
      for (; next + 1 < parts.size() && taken + bytes > parts[next].size; taken = 0)
        bytes -= parts[next++].size - taken;
      const GrownPart& part = parts[next];
      const std::uint64_t start = std::exchange(taken, taken + bytes);
      // Closing a file sends all of it to a network's server.
      return taken <= part.size &&
             (synced || !part.is_open || bytes == 0 || !has_hole(part.path, start, bytes));
    }
  };
  std::vector<Grown> files_;
};

}  // namespace

/// What the journal says of each line, by its hash.
struct EarlierRun::Ledger {
  HashSet lines;
  HashSet claimed;   ///< Keys.
  HashSet sized;     ///< Pairs of a line and the size of its files.
  HashSet unsynced;  ///< Lines.
  Growths growths;
};

EarlierRun::EarlierRun(const Plan& plan, const std::string& records, Journal& journal)
    : plan_(plan),
      journal_(journal),
      file_(File::to_read(records)),
      is_of_another_release_(journal.go_on(plan.fingerprint).release != plan.release) {
  check_records(records, read_journal());
  if (count_ != 0) line_ = lines_.next();
}

EarlierRun::Ledger EarlierRun::read_journal() {
  Ledger ledger;
  std::deque<std::uint64_t> unsynced;
  std::size_t synced = 0;
  journal_.read(
      {.output = [&](std::uint64_t key, bool ours) { (ours ? owned_ : disowned_).insert(key); },
       .entry =
           [&](const Journal::Entry& entry) {
             ledger.lines.insert(entry.line);
             known_.insert(pair_of(entry.line, entry.input));
             if (is_of_another_release_) inputs_.insert(entry.input);
             for (const std::uint64_t key : entry.keys) ledger.claimed.insert(key);
             if (!entry.growth.empty()) ledger.growths[entry.line] = entry.growth;
             unsynced.push_back(entry.line);
           },
       .size = [&](std::uint64_t line, std::uint64_t bytes) { ledger.sized.insert(pair_of(line, bytes)); },
       .clip_goes_on = [&](std::uint64_t line) { going_on_.insert(line); },
       .synced =
           [&](std::size_t entries) {
             for (; synced < entries && !unsynced.empty(); ++synced) unsynced.pop_front();
           },
       .end = [&](std::size_t count) { total_ = count; }});
  for (const std::uint64_t line : unsynced) ledger.unsynced.insert(line);
  return ledger;
}

void EarlierRun::check_records(const std::string& path, const Ledger& ledger) {
  GrownFiles grown(plan_);
  LineReader reader(bytes_from(file_));
  std::string last;
  std::vector<std::uint64_t> clip;  // The lines of one input, which stand or fall together.
  bool clip_holds = true;
  for (std::string line = reader.next(); line.ends_with('\n') && pending_signal() == 0;
       line = reader.next()) {
    const std::uint64_t hash = hash_of(line);
    if (!ledger.lines.contains(hash)) {
      // A power cut can take the journal's end and leave the records', or put zeros in their place.
      if ((count_ >= journal_.entries() && !total_) || line.find('\0') != std::string::npos) break;
      throw UsageError(fmt::format("cannot resume: line {} of {} has been changed", count_ + 1, path));
    }
    const auto growth = ledger.growths.find(hash);
    const bool intact =
        has_failed(line) ||
        (files_are_intact(line, ledger) &&
         (growth == ledger.growths.end() || grown.take(growth->second, !ledger.unsynced.contains(hash))));
    if (!intact) notice("some outputs of the first run are missing or cut short, and are made again");
    const bool is_frame = !clip.empty() || going_on_.contains(hash);
    clip_holds &= intact && !(is_frame && has_failed(line));
    if (!clip_holds && !grown.empty()) break;  // Rows and members must stay in order.
    clip.push_back(hash);
    if (going_on_.contains(hash)) continue;
    for (const std::uint64_t frame : clip) {
      if (!clip_holds) stale_.insert(frame);
    }
    count_ += std::exchange(clip, {}).size();
    clip_holds = true;
    last = std::move(line);
  }
  if (pending_signal() != 0) throw Stopped();
  // A file's pages may go into one output, so they are done together.
  const Record record = last.empty() ? Record() : parse_record(last, "");
  if (plan_.inputs.all_pages && record.frame && !record.time && *record.frame + 1 < record.frames.value_or(0))
    count_ -= std::min<std::size_t>(count_, *record.frame + 1);
}

bool EarlierRun::files_are_intact(const std::string& line, const Ledger& ledger) const {
  if (!plan_.writes_to(Destination::Kind::files) && !plan_.writes_to(Destination::Kind::file)) return true;
  std::vector<std::pair<std::string, std::uint64_t>> written;
  std::uint64_t bytes = 0;
  const Record record = parse_record(line, "");
  for (const Output& output : record.all_outputs()) {
    // The record may have come with the outputs of other commands.
    for (std::size_t link = 0; link < plan_.chain.size(); ++link) {
      const std::optional<std::uint64_t> key = keys_.of(link, output.path);
      if (!key || !(ledger.claimed.contains(*key) || ledger.claimed.contains(~*key))) continue;
      const std::optional<FileStatus> status = status_of(output.path);
      if (!status) return false;
      if (!owns(*key)) break;
      written.emplace_back(output.path, status->size);
      bytes += status->size;
      break;
    }
  }
  const std::uint64_t hash = hash_of(line);
  // One of another size may have been retouched, and must then stay.
  const bool as_written = ledger.sized.contains(pair_of(hash, bytes));
  return std::all_of(written.begin(), written.end(), [&](const auto& file) {
    if (!as_written) return is_whole_output(file.first);
    const bool may_be_black = has_extension(file.first, "npy") || has_extension(file.first, "bmp");
    return may_be_black || !ledger.unsynced.contains(hash) || !has_hole(file.first, 0, file.second);
  });
}

bool EarlierRun::knows(std::uint64_t line, std::uint64_t input) const {
  return known_.contains(pair_of(line, input));
}

bool EarlierRun::is_finished(std::string_view line) const {
  return !has_failed(line) && !stale_.contains(hash_of(line));
}

EarlierRun::Progress EarlierRun::progress(std::size_t count) const {
  HashSet finished;
  LineReader reader(bytes_from(file_));
  for (std::size_t i = 0; i < std::min(count, count_); ++i) {
    if (const std::string line = reader.next(); is_finished(line)) finished.insert(hash_of(line));
  }
  // A record that was made twice, perhaps on another device, counts as it was the last time.
  Progress progress;
  Growths growths;
  journal_.read({.entry = [&](const Journal::Entry& entry) {
    if (!finished.contains(entry.line)) return;
    for (const std::uint64_t key : entry.keys) progress.claims.insert(key);
    if (!entry.growth.empty()) growths[entry.line] = entry.growth;
  }});
  for (const auto& [line, growth] : growths) {
    progress.checkpoints.resize(growth.size());
    for (std::size_t i = 0; i < growth.size(); ++i) progress.checkpoints[i] += growth[i];
  }
  return progress;
}

void EarlierRun::next_line() { line_ = ++passed_ < count_ ? lines_.next() : ""; }

void EarlierRun::next_input() {
  while (going_on_.contains(hash_of(line_))) next_line();
  next_line();
}

bool EarlierRun::match(Task& task) {
  const bool overlooked =
      is_of_another_release_ && !inputs_.contains(task.resumption.identity) && !plan_.inputs.operands.empty();
  task.resumption.earlier_lines = passed_;
  if (overlooked) return !line_.empty() && !forgotten_;
  for (; !line_.empty() && !forgotten_ && !knows(hash_of(line_), task.resumption.identity); next_line()) {
    if (!has_failed(line_))
      refuse_other_inputs(fmt::format("number {} was {}", passed_ + 1, parse_record_head(line_).where()));
    notice("some inputs that failed in the first run are gone, and so are their records");
  }
  const bool is_earlier = !line_.empty() && !forgotten_;
  task.resumption.replayed = is_earlier && is_finished(line_);
  if (task.resumption.replayed) task.text = line_;
  task.resumption.clip_goes_on = task.resumption.replayed && going_on_.contains(hash_of(line_));
  if (!is_earlier) ++new_inputs_;
  if (is_earlier) task.resumption.replayed ? next_line() : next_input();
  task.resumption.earlier_lines = passed_;
  // A list on stdin also ends when the program that writes it dies.
  if (total_ && passed_ + new_inputs_ > *total_ && !plan_.inputs.operands.empty())
    refuse_other_inputs("there are more of them");
  return is_earlier && !task.resumption.replayed;
}

void EarlierRun::inputs_ended() {
  for (; !line_.empty() && !forgotten_; next_line()) {
    if (!has_failed(line_)) refuse_other_inputs("there are fewer of them");
  }
}

}  // namespace facemill::pipeline
