#pragma once

#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <stop_token>

#include "pipeline/faces/survey.h"

namespace facemill::pipeline {

/// Passes tasks on in order, with each clip replaced by its frames. The next few clips are surveyed
/// meanwhile. For the source's thread.
class ClipFeed {
 public:
  struct Services {
    OutputFiles& files;
    Stats& stats;
    std::stop_token stop;
    /// Asked at the first clip. It may wait.
    std::function<AnalystDevices()> devices;
    std::function<void(std::unique_ptr<Task>)> pass_on;
  };

  ClipFeed(const Settings& settings, Services services)
      : settings_(settings), services_(std::move(services)) {}
  ClipFeed(const ClipFeed&) = delete;
  ClipFeed& operator=(const ClipFeed&) = delete;
  ~ClipFeed() { stop_.request_stop(); }

  void add(std::unique_ptr<Task> task);
  /// Passes on all that it holds.
  void flush();

 private:
  struct Waiting {
    std::unique_ptr<Task> task;
    std::future<Survey> survey;
  };

  void pass_on_oldest();
  void pass_on_frames(const Task& clip, const Survey& survey) const;

  const Settings& settings_;
  Services services_;
  std::stop_source stop_;
  std::stop_callback<std::function<void()>> stop_with_the_run_{services_.stop,
                                                               [this] { stop_.request_stop(); }};
  std::optional<Analysts> analysts_;
  std::deque<Waiting> waiting_;
};

}  // namespace facemill::pipeline
