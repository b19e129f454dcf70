// What a run tells the person who started it: progress, failures, the summary and --stats.
#pragma once

#include <array>
#include <map>

#include "pipeline/plan/plan.h"
#include "pipeline/run/observer.h"

namespace facemill::cli {

class Progress final : public pipeline::Observer {
 public:
  /// A command that changes records after the run shows them itself.
  Progress(const pipeline::Plan& plan, bool quiet, bool shows_records = true);

  /// Whether a terminal gets a line for each input, and nothing gets the records.
  bool lists_inputs() const { return lists_inputs_; }

  bool wants_total() const override { return shows_progress_; }
  void finished(Record& record, const pipeline::Outcome& outcome) override;
  void progress(std::optional<std::size_t> total, const pipeline::Stats& stats) override;
  void ended(const pipeline::Stats& stats, bool complete) override;

  bool some_failed() const { return of(Status::rejected) + of(Status::error) != 0; }

 private:
  using Clock = pipeline::Clock;

  void summarise(const pipeline::Stats& stats, bool complete) const;
  void mention_idle_options(const pipeline::Stats& stats) const;
  void print_stats(const pipeline::Stats& stats) const;
  std::size_t of(Status status) const { return by_status_.at(static_cast<std::size_t>(status)); }
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }
  double rate() const { return static_cast<double>(inputs_ - replayed_) / seconds(); }

  const pipeline::Plan& plan_;
  bool lists_inputs_;
  bool shows_records_;
  bool shows_progress_;  ///< There is a terminal to show it on, which records do not go to.
  Clock::time_point start_ = Clock::now();
  Clock::time_point shown_ = start_;
  std::array<std::size_t, 4> by_status_{};
  std::size_t inputs_ = 0;
  std::size_t frames_ = 0;        ///< Of those, how many were frames that this run has read,
  std::size_t later_frames_ = 0;  ///< and how many followed another of their clip.
  std::size_t replayed_ = 0;
  std::size_t all_filtered_ = 0;
  std::size_t unread_pages_ = 0;
  std::size_t faces_ = 0;
  std::map<std::string, std::size_t> dropped_;  ///< By reason.
  std::size_t written_ = 0;
  std::size_t kept_ = 0;
};

}  // namespace facemill::cli
