#pragma once

#include <array>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "collection/report/clip_tally.h"
#include "pipeline/records/record.h"

namespace facemill::report {

struct Histogram {
  std::string_view title;
  float low = 0;
  float high = 0;
  bool doubles = false;  ///< Its axis is the logarithm, to base 2.
  std::array<std::size_t, 24> counts{};

  void add(float value);
};

/// Some of many, evenly apart, and how many there were.
template <class T>
class Sample {
 public:
  explicit Sample(std::size_t most) : most_(most) {}

  void add(const T& value) {
    if (count_++ % stride_ == 0 && most_ != 0) kept_.push_back(value);
    if (kept_.size() <= most_) return;
    std::size_t place = 0;
    std::erase_if(kept_, [&](const T& /*value*/) { return place++ % 2 == 1; });
    stride_ *= 2;
  }
  const std::vector<T>& kept() const { return kept_; }
  std::size_t count() const { return count_; }

 private:
  std::size_t most_;
  std::size_t stride_ = 1;
  std::size_t count_ = 0;
  std::vector<T> kept_;
};

/// A photo that `redact` has written, or one frame of a clip.
struct Redacted {
  Record record;
  Record written;        ///< Where its redacted picture is.
  bool is_whole = true;  ///< Or else it is of one face.
};

/// What a report tells, gathered in one pass over the records.
struct Tally {
  explicit Tally(std::size_t max_pictures) : failures(max_pictures), redactions(max_pictures) {}

  void add(const Record& record);
  bool is_empty() const { return by_status == decltype(by_status){} && clips.empty(); }

  bool has_redacted_records = false;
  std::set<std::string> commands;  ///< Each `redacted_by`.
  std::vector<ClipTally> clips;
  // These count photos, and the records of clips that have failed.
  std::array<std::size_t, 4> by_status{};
  std::size_t faces = 0;
  std::map<std::string, std::size_t> failures_by_code;
  std::map<std::string, std::size_t> dropped_by_reason;
  std::array<std::size_t, 3> by_review{};
  std::map<std::string, std::map<Exemption, std::size_t>> visible;  ///< By photo.

  std::set<std::string> outputs;
  /// What redacted records list of their originals. Even the path of such a file may name a hidden face.
  std::set<std::string> unredacted_outputs;
  Histogram scores{"Score", 0, 1}, sizes{"Size, in pixels", 3, 11, true}, yaws{"Yaw, in degrees", -90, 90},
      pitches{"Pitch, in degrees", -90, 90}, rolls{"Roll, in degrees", -90, 90};
  Sample<Record> failures;
  Sample<Redacted> redactions;

 private:
  void add_photo(const Record& photo);
  void plot(const FaceRecord& face);
  void add_redactions(const Record& record);

  Record fullest_frame_;  ///< Of the current clip.
};

}  // namespace facemill::report
