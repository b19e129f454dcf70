// Decides when the host's cores should decode JPEGs that a card could. Both give the same pixels, so this
// changes no result.
#pragma once

#include <mutex>

#include "core/data_type.h"

namespace facemill::pipeline {

/// A fast card decodes all by itself, since uploading pixels would cost it as much. The host helps a card
/// that it could have fed alone, and that spends a real share of its time on decoding. Any thread may call
/// it.
class DecoderBalance {
 public:
  /// What the cards' workers have done, with their times added up.
  struct Load {
    Index pixels = 0;
    Index decoded_pixels = 0;  ///< Those of them that a card decoded.
    double seconds = 0;        ///< Waiting for a batch does not count.
    double decoding_seconds = 0;
  };

  explicit DecoderBalance(std::size_t cores) : cores_(cores) {}

  void add_workers(std::size_t count);
  void add(const Load& batch);
  /// It is false until enough has been measured.
  bool host_can_help() const;

 private:
  std::size_t cores_;
  mutable std::mutex mutex_;
  std::size_t workers_ = 0;
  Load total_;
};

}  // namespace facemill::pipeline
