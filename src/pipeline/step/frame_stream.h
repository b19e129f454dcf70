#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "pipeline/step/task.h"

namespace facemill::pipeline {

/// The frames of one clip, in order. An ordered node, such as tracking, is a stream that draws on another.
class FrameStream {
 public:
  FrameStream() = default;
  FrameStream(const FrameStream&) = delete;
  FrameStream& operator=(const FrameStream&) = delete;
  virtual ~FrameStream() = default;

  /// Returns null at the end. An InputError fails the whole clip.
  virtual std::unique_ptr<Task> next() = 0;
};

using Frames = std::unique_ptr<FrameStream>;

/// The same frames, each after a call of `change`.
inline Frames changed(Frames frames, std::function<void(Task&)> change) {
  struct Changed final : FrameStream {
    Changed(Frames given, std::function<void(Task&)> call) : from(std::move(given)), apply(std::move(call)) {}

    std::unique_ptr<Task> next() override {
      std::unique_ptr<Task> task = from->next();
      if (task) apply(*task);
      return task;
    }

    Frames from;
    std::function<void(Task&)> apply;
  };
  return std::make_unique<Changed>(std::move(frames), std::move(change));
}

}  // namespace facemill::pipeline
