#pragma once

#include <deque>
#include <optional>
#include <string>

#include "core/pixels/image.h"
#include "vision/people/embedding.h"
#include "vision/people/neighbours.h"

namespace facemill::people {

constexpr Size signature_thumbnail{16, 16};

/// What a face shares with its copies, as bytes: its photo's frame as four floats, in face sizes from the
/// face's centre; the thumbnail; and the embedding in 8 bits.
std::string signature_of(const Box& face, Size photo, const Image& thumbnail, const Embedding& embedding);

/// Remembers faces, so as to know them in another copy of the same photo.
class Repeats {
 public:
  explicit Repeats(float max_distance) : max_distance_(max_distance) {}

  /// If the face is a repeat, gives where the earlier photo would lie round its `box`, and else remembers it.
  /// Requires signatures of one embedder.
  std::optional<Box> find_or_add(std::string_view signature, const Box& box);

 private:
  struct Seen {
    Box frame;
    std::string thumbnail;
    Embedding embedding;
  };

  float max_distance_;
  std::deque<Seen> seen_;
  std::optional<NeighbourIndex> index_;
};

}  // namespace facemill::people
