#pragma once

#include <map>
#include <set>
#include <string>

#include "pipeline/records/record.h"

namespace facemill::report {

/// Who stays visible, and why.
using Exemption = std::pair<std::string, std::string>;

/// Those of a redacted record, once for each face.
std::vector<Exemption> exemptions_of(const Record& record);

/// What a clip shows, in people and seconds.
class ClipTally {
 public:
  struct Seconds {
    double all = 0;
    double with_faces = 0;
    double with_hidden = 0;
    double approved = 0;
    std::map<Exemption, double> visible;
  };

  explicit ClipTally(const Record& first) : name(first.name), path_(first.path), member_(first.member) {}

  bool goes_on_with(const Record& frame) const {
    return frame.path == path_ && frame.member == member_ && frame.time > latest_.time;
  }
  /// Returns the faces whose tracks begin in this frame.
  std::vector<FaceRecord> add(const Record& frame);

  /// A frame lasts until the next, and the last as long as the one before it.
  Seconds seconds() const;
  /// Each name counts once, and so does each track that has none.
  std::size_t people(bool only_hidden = false) const;

  std::string name;
  std::optional<Record> video;  ///< Where its redacted video is.

 private:
  struct Track {
    std::string person;
    bool is_hidden = false;
  };

  std::string path_;
  std::string member_;
  Record latest_;
  double latest_step_ = 0;
  Seconds before_latest_;
  std::map<int, Track> tracks_;
  std::size_t most_untracked_ = 0;  ///< In one frame.
};

}  // namespace facemill::report
