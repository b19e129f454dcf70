#pragma once

#include <cstdint>
#include <vector>

#include "core/system/file.h"
#include "pipeline/records/record.h"

namespace facemill {

/// The records of one clip's frames. They wait in a temporary file, since a long clip has too many to hold.
class FrameRecords {
 public:
  /// Requires a `frame`.
  void add(const Record& record);
  /// Puts them in the order of their frames. Throws InputError if one has two records.
  void sort();

  std::size_t size() const { return places_.size(); }
  int frame_at(std::size_t index) const { return places_[index].frame; }
  Record at(std::size_t index) const;
  bool all_have_faces() const { return all_have_faces_; }
  std::uint64_t hash() const { return hash_; }

 private:
  struct Place {
    int frame = 0;
    std::uint32_t bytes = 0;
    std::uint64_t offset = 0;
  };

  File file_ = File::temporary();
  std::vector<Place> places_;
  std::uint64_t end_ = 0;
  std::uint64_t hash_ = 0;
  bool all_have_faces_ = true;
};

}  // namespace facemill
