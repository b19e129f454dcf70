#pragma once

#include <map>
#include <mutex>

#include "codec/tar/tar.h"

namespace facemill::pipeline {

/// Remembers where the members of tars lie, so that records may come in any order. For any thread.
class TarIndexes {
 public:
  /// Beyond `max_bytes`, the tars that were used longest ago are forgotten.
  explicit TarIndexes(std::size_t max_bytes) : max_bytes_(max_bytes) {}

  /// The sample that has this member. Throws InputError.
  TarSample find(const std::string& path, const std::string& member);

 private:
  struct Index {
    std::vector<TarSample> samples;
    std::vector<std::pair<std::uint64_t, std::size_t>> places;  ///< Each member's hash and sample, sorted.
    std::size_t bytes = 0;
    std::size_t last_use = 0;
  };

  static Index scan(const std::string& path);
  void make_room(std::size_t bytes);

  std::size_t max_bytes_;
  std::mutex mutex_;
  std::map<std::string, Index> indexes_;
  std::size_t held_bytes_ = 0;
  std::size_t uses_ = 0;
};

}  // namespace facemill::pipeline
