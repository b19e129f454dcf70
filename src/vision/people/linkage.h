// Groups faces by average linkage, over a graph of nearest neighbours.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace facemill {
class Backend;
}

namespace facemill::people {

constexpr int nobody = -1;

/// A face to be grouped.
struct Member {
  const float* embedding = nullptr;
  std::uint64_t photo = 0;  ///< The same for the faces of one picture.
  int name = nobody;        ///< A number for each name that is known beforehand.
  /// From 0 for a face that plainly shows who it is, to 1 for one that could be anybody.
  float vagueness = 0;
};

struct Membership {
  int group = nobody;  ///< Below the number of members.
  int name = nobody;   ///< The group's.
  float distance = 0;  ///< From the group's centre.
};

struct Linkage {
  std::size_t length = 0;  ///< Of an embedding.
  float max_distance = 0;
  /// Calls `part` with each number below `parts`, on any threads.
  std::function<void(std::size_t parts, const std::function<void(std::size_t)>& part)> share_out;
  Backend* gpu = nullptr;        ///< If there is one, it finds the neighbours, and misses none.
  bool distrusts_pairs = false;  ///< Whether small groups must be nearer than the limit, to rule chance out.
};

/// Merges groups, the nearest first, while the mean distance between their members is under the limit, which
/// is lower for vague faces. Groups of different names stay apart, and so do the faces of one photo unless
/// they are nearly the same. The result depends on the members' order only through ties and the approximate
/// search.
std::vector<Membership> link_members(std::span<const Member> members, const Linkage& linkage);

}  // namespace facemill::people
