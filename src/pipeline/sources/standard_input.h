#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <string>

#include "core/system/lines.h"

namespace facemill::pipeline {

/// Reads as `file.read` does, but its waiting ends in Stopped once `stop` is requested.
std::size_t read_unless_stopped(const File& file, std::span<std::uint8_t> buffer,
                                const std::stop_token& stop);

/// stdin, with a way to look ahead. Waiting ends in Stopped once `stop` is requested.
class StandardInput {
 public:
  explicit StandardInput(std::stop_token stop) : stop_(std::move(stop)) { file_.widen_pipe(); }

  /// Consumes it, from the start whatever has been previewed.
  ByteSource bytes();
  /// Does not consume it: all of a file, and of a pipe what arrives before it pauses. Call it before `bytes`.
  ByteSource preview();
  /// Whether a pipe has been silent for a moment.
  bool has_paused() const;
  /// Whether a preview shows all that there is.
  bool previews_all() const { return file_.is_regular() || ended_; }

 private:
  std::size_t read(std::span<std::uint8_t> buffer);

  std::stop_token stop_;
  File file_ = File::standard_input();
  std::uint64_t start_ = file_.position();
  std::optional<File> spool_;
  bool ended_ = false;
};

}  // namespace facemill::pipeline
