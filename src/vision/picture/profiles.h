// Colours in pictures of any ICC profile.
#pragma once

#include <deque>

#include "core/pixels/srgb_table.h"
#include "engine/runtime/backend.h"
#include "vision/picture/colour.h"

namespace facemill::picture {

/// The colour tables of one back end, both ways. It remembers the latest few, so keep it between batches.
class Profiles {
 public:
  explicit Profiles(Backend& backend) : backend_(&backend) {}

  /// Gives `picture` a table, or none for null, which means sRGB.
  void attach(Picture& picture, const std::shared_ptr<const SrgbTable>& table);

  /// The values that look in `picture` as `srgb` looks in sRGB.
  Colour in_colours_of(const Picture& picture, const Colour& srgb);
  /// `other` with the values that look the same in `picture`.
  Picture in_colours_of(const Picture& picture, const Picture& other);

 private:
  struct Entry {
    std::shared_ptr<const SrgbTable> table;
    Buffer to_srgb;
    Buffer from_srgb;  ///< Made on first use.
  };

  Entry& remember(Entry entry);
  Entry& entry_of(const Picture& picture);

  Backend* backend_;
  std::deque<Entry> entries_;
};

}  // namespace facemill::picture
