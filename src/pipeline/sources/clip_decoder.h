#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "pipeline/plan/plan.h"
#include "pipeline/step/stats.h"

namespace facemill::pipeline {

/// Opens a back end on the card that is to decode clips. Empty where the host is to.
using OpenCard = std::function<std::unique_ptr<Backend>()>;

/// Decodes a clip a few frames ahead, on a thread of its own. Whatever stops the card, the host goes on from
/// that frame, and gives the same samples. A card covers up damage within a frame's data, so it is only for a
/// clip that the host reads too, and never for salvaging.
class ClipDecoder {
 public:
  struct Decoded {
    std::shared_ptr<const video::Frame> frame;  ///< Null at the end.
    Image grey;                                 ///< Upright, and small enough for tracking.
  };
  enum class Grey : bool { without, with };

  /// Throws InputError.
  ClipDecoder(video::Source source, const Plan& plan, const OpenCard& card, Grey grey, Stats& stats);

  const video::Info& info() const { return info_; }
  /// Whether the card took the clip, though the host may take over later.
  bool is_on_card() const { return began_on_card_; }
  /// Throws InputError, naming the frame, if the clip is cut or damaged.
  Decoded next();
  /// What salvaging has passed over. Requires that `next` has come to the end.
  const std::optional<InputError>& damage() const { return reader_->damage(); }
  /// Passes over all frames before it. Throws InputError.
  std::shared_ptr<const video::Frame> skip_to(int number);

 private:
  void open_on_host();
  /// Returns false if `work` has failed on the card, and the host has taken over.
  bool attempt(const std::function<void()>& work);
  Decoded decode();
  void read_ahead(const std::stop_token& stop);

  video::Source source_;
  const Plan& plan_;
  Grey grey_;
  Stats& stats_;
  bool on_card_;
  bool began_on_card_ = false;
  std::unique_ptr<Backend> backend_;
  std::unique_ptr<video::Reader> reader_;
  video::Info info_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Decoded> ready_;
  std::exception_ptr failure_;  ///< It follows those that are ready.
  std::jthread thread_;
};

}  // namespace facemill::pipeline
