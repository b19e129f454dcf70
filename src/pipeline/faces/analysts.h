#pragma once

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <span>
#include <stop_token>
#include <thread>
#include <vector>

#include "pipeline/plan/plan.h"
#include "pipeline/sources/clip_decoder.h"
#include "pipeline/step/stats.h"

namespace facemill::pipeline {

/// The back ends that analysts work on, and the card that decodes for them and for the chain.
struct AnalystDevices {
  std::size_t threads = 1;
  std::size_t batch = 1;   ///< The most frames that one takes at once,
  Index batch_pixels = 0;  ///< and their pixels, unless one frame has more.
  std::function<std::unique_ptr<Backend>(std::size_t thread)> open;
  OpenCard card;
};

/// Threads that look at the frames of any number of clips. For any thread.
class Analysts {
 public:
  struct Question {
    bool find = false;
    bool key = false;
    bool fit = false;
    bool name = false;

    bool operator==(const Question&) const = default;
  };
  struct Answer {
    Record record;
    tracking::Findings findings;
  };

  Analysts(const Settings& settings, const AnalystDevices& devices, Workbench::NoteInput note_input,
           Stats& stats);

  /// Waits while many questions are open, since each holds a frame.
  std::future<Answer> ask(Question question, std::shared_ptr<const video::Frame> frame,
                          const video::Info& info, Record record);
  /// How many unanswered questions about one clip keep them all busy.
  std::size_t appetite() const { return devices_.threads * std::max<std::size_t>(devices_.batch, 4); }
  const OpenCard& card() const { return devices_.card; }

 private:
  struct Request {
    Question question;
    std::shared_ptr<const video::Frame> frame;
    video::Info info;
    Record record;
    std::promise<Answer> answer;
  };
  struct Desk;

  std::vector<Request> take(const std::stop_token& stop);
  void work(const std::stop_token& stop, std::size_t thread);
  static void answer_or_split(Desk& desk, std::span<Request> requests);
  static void answer(Desk& desk, std::span<Request> requests);

  const Settings& settings_;
  AnalystDevices devices_;
  Workbench::NoteInput note_input_;
  Stats& stats_;
  std::mutex mutex_;
  std::condition_variable_any asked_;
  std::condition_variable taken_;
  std::deque<Request> requests_;
  Index waiting_pixels_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace facemill::pipeline
