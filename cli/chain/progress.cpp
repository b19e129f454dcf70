#include "cli/chain/progress.h"

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>

#include "cli/terminal.h"
#include "core/cure.h"
#include "core/system/messages.h"
#include "core/system/signals.h"
#include "pipeline/plan/tuning.h"
#include "pipeline/records/json.h"

namespace facemill::cli {
namespace {

using namespace pipeline;

/// On stderr, where the records have them all.
constexpr std::size_t failures_shown = 5;
constexpr std::size_t bar_width = 24;

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string clock_time(double seconds) {
  const auto whole = static_cast<std::int64_t>(seconds);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

/// The commonest kinds first.
std::string passed_over(const PassedOver& counts) {
  constexpr std::size_t kinds_shown = 6;
  std::vector<std::pair<std::string, std::size_t>> kinds(counts.begin(), counts.end());
  std::stable_sort(kinds.begin(), kinds.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  std::size_t others = 0;
  for (; kinds.size() > kinds_shown; kinds.pop_back()) others += kinds.back().second;
  if (others != 0) kinds.emplace_back("of other kinds", others);
  std::string text;
  for (const auto& [kind, count] : kinds) text += fmt::format("; {} {} passed over", count, kind);
  return text;
}

/// Unlike getrusage's figure, this one owes nothing to the process that started us.
std::size_t peak_host_kib() {
  std::ifstream status("/proc/self/status");
  std::size_t kib = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kib;
  }
  if (rusage usage{}; kib == 0 && ::getrusage(RUSAGE_SELF, &usage) == 0) kib = usage.ru_maxrss;
  return kib;
}

}  // namespace

Progress::Progress(const Plan& plan, bool quiet, bool shows_records)
    : plan_(plan),
      lists_inputs_(plan.records.empty() && stdout_is_a_terminal()),
      shows_records_(shows_records),
      shows_progress_(!quiet && ::isatty(STDERR_FILENO) != 0 &&
                      (plan.records != "-" || !stdout_is_a_terminal())) {}

void Progress::finished(Record& record, const Outcome& outcome) {
  ++inputs_;
  ++by_status_.at(static_cast<std::size_t>(outcome.replayed.value_or(record.status)));
  if (outcome.replayed) ++replayed_;
  if (outcome.is_frame) ++frames_;
  if (outcome.clip_goes_on) ++later_frames_;
  if (record.faces && !record.failed() && !outcome.replayed) {
    faces_ += record.faces->size();
    for (const DroppedFace& face : record.dropped) ++dropped_[face.reason];
  }
  if (record.status == Status::no_face && !record.dropped.empty()) ++all_filtered_;
  if (outcome.unread_pages > 0) {
    notice(with_cure("some files have several pages or frames, and only the first is read",
                     Cure::take_all_pages));
    unread_pages_ += outcome.unread_pages;
  }
  written_ += outcome.written;
  kept_ += outcome.kept;
  if (lists_inputs_ && shows_records_) show_record(record);
  if (!record.failed() || lists_inputs_) return;
  const std::string message = (record.error.earlier ? "failed earlier: " : "") + record.error.message;
  if (plan_.records.empty()) {
    say(message);
  } else if (of(Status::rejected) + of(Status::error) <= failures_shown) {
    notice(message);
  }
}

void Progress::progress(std::optional<std::size_t> total, const Stats& stats) {
  if (!shows_progress_ || Clock::now() - shown_ < tuning::tick) return;
  shown_ = Clock::now();
  // A clip's records come only at its end, so a frame counts as nearly done once it has been read.
  const std::size_t done =
      inputs_ + (stats.frames_read - frames_) * (plan_.tracks.needs_whole_tracks ? 6 : 9) / 10;
  const double speed = static_cast<double>(done - replayed_) / seconds();
  if (!total || *total == 0 || *total < done)
    return show_progress(fmt::format("{} done, {:.1f}/s", done, speed));
  const std::string left =
      done == replayed_ ? "-:--:--" : clock_time(static_cast<double>(*total - done) / speed);
  show_progress(fmt::format("[{:<{}}] {}/{}, {:.1f}/s, {} left", std::string(bar_width * done / *total, '#'),
                            bar_width, done, *total, speed, left));
}

void Progress::ended(const Stats& stats, bool complete) {
  if (shows_progress_) show_progress("");
  if (complete && inputs_ > replayed_ + of(Status::error)) mention_idle_options(stats);
  if (pending_signal() != SIGPIPE) summarise(stats, complete);
  if (plan_.stats) print_stats(stats);
}

void Progress::mention_idle_options(const Stats& stats) const {
  constexpr std::array<Keyword<Subject>, 8> reasons{
      {{"no picture was searched for faces", Subject::search},
       {"no landmarks were fitted", Subject::landmarks},
       {"no face was embedded", Subject::embeddings},
       {"no input was a clip", Subject::clip},
       {"no video was written", Subject::video},
       {"no whole JPEG or WebP was encoded", Subject::lossy_picture},
       {"no record was redacted", Subject::redacted_record},
       {"no face has such a name", Subject::spared_face}}};
  for (const auto& [name, subject] : plan_.options) {
    if (const std::string_view reason = word_of(reasons, subject); !reason.empty() && !stats.has_met(subject))
      notice(fmt::format("{} had nothing to act on: {}", name, reason));
  }
}

void Progress::summarise(const Stats& stats, bool complete) const {
  if ((plan_.records.empty() && !lists_inputs_) || (!complete && inputs_ == 0)) return;
  std::string text =
      fmt::format("{}{}: {} ok, {} no face{}, {} rejected, {}", complete ? "" : "stopped after ",
                  counted(inputs_ - later_frames_, "input") +
                      (later_frames_ == 0 ? "" : ", " + counted(inputs_, "frame")),
                  of(Status::ok), of(Status::no_face),
                  all_filtered_ == 0 ? "" : fmt::format(" ({} with all faces filtered)", all_filtered_),
                  of(Status::rejected), counted(of(Status::error), "error"));
  if (replayed_ != 0) text += fmt::format("; {} done before", replayed_);
  if (plan_.requires_faces()) text += "; " + counted(faces_, "face");
  for (const auto& [reason, count] : dropped_) text += fmt::format("; {} dropped for {}", count, reason);
  if (written_ != 0) text += fmt::format("; {} written", counted(written_, "output"));
  if (kept_ != 0) text += fmt::format("; {} kept", counted(kept_, "existing output"));
  if (unread_pages_ != 0) text += fmt::format("; {} passed over", counted(unread_pages_, "later page"));
  if (complete) text += passed_over(stats.passed_over);
  notice(fmt::format("{}; {:.2f} s, {:.1f}/s", text, seconds(), rate()));
  if (lists_inputs_ && shows_records_ && !plan_.writes())
    notice("a pipe or a file gets the full records, as in '> faces.jsonl'; --records - shows them here");
}

void Progress::print_stats(const Stats& stats) const {
  say(fmt::format("stats: {}; {:.3f} s; {} batches, {} split for memory", stats.devices, seconds(),
                  stats.batches.load(), stats.splits.load()));
  std::map<std::string, std::size_t> on_host = stats.host_decoders.counts();
  std::string decoders =
      fmt::format("{} by cuda, {} by opencv (on the host)", stats.device_decoded.load(), on_host["opencv"]);
  on_host.erase("opencv");
  for (const auto& [name, count] : on_host) decoders += fmt::format(", {} by {}", count, name);
  say("stats: decoders: " + decoders);
  if (stats.frames_by_card + stats.frames_by_host != 0)
    say(fmt::format("stats: frames decoded: {} by nvdec, {} by ffmpeg (on the host)",
                    stats.frames_by_card.load(), stats.frames_by_host.load()));
  if (stats.device_encoded != 0) say(fmt::format("stats: encoders: {} by cuda", stats.device_encoded.load()));
  say(fmt::format("stats: peak memory: {} MiB host, {} MiB GPU", peak_host_kib() >> 10U,
                  stats.gpu_peak_bytes >> 20U));
  say("stats: time per stage, summed over threads:");
  const auto stage = [&](std::string_view name, const Stopwatch& watch) {
    if (watch.seconds() == 0) return;
    say(fmt::format(
        "stats:   {:<15}{:9.3f} s {:9.3f} ms an input", name, watch.seconds(),
        1000 * watch.seconds() / static_cast<double>(std::max<std::size_t>(inputs_ - replayed_, 1))));
  };
  stage("open", stats.open);
  stage("track faces", stats.track_faces);
  stage("read", stats.read);
  stage("host decode", stats.host_decode);
  stage("workers idle", stats.wait_for_batch);
  stage("device decode", stats.device_decode);
  stage("upload", stats.upload);
  for (std::size_t link = 0; link < stats.steps.size(); ++link)
    stage(plan_.chain[link].name, stats.steps[link]);
  stage("download", stats.download);
  stage("encode", stats.encode);
  stage("write", stats.write);
  stage("commit", stats.commit);
}

}  // namespace facemill::cli
