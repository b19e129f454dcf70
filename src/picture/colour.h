// Colours as users name them, and their values in pictures of any profile.
#pragma once

#include <array>
#include <deque>
#include <optional>
#include <string_view>

#include "backend/backend.h"

namespace facemill::image {
struct SrgbTable;
}

namespace facemill::picture {

/// Red, green, blue and alpha from 0 to 1, not premultiplied.
using Colour = std::array<float, 4>;

inline constexpr Colour black{0, 0, 0, 1};
inline constexpr Colour white{1, 1, 1, 1};
inline constexpr Colour transparent{0, 0, 0, 0};

/// What `parse_colour` takes, for messages.
inline constexpr std::string_view colour_spellings = "a colour such as white, '#e0e8f0' or 224,232,240";

/// A common CSS name, "transparent", 3, 6 or 8 hex digits with or without "#", or "R,G,B" from 0 to 255.
std::optional<Colour> parse_colour(std::string_view text);

/// `format` with the channels that it lacks to show `colour`.
PixelFormat format_with(PixelFormat format, const Colour& colour);

/// The colour tables of one back end, both ways. It remembers the latest few, so keep it between batches.
class Profiles {
 public:
  explicit Profiles(Backend& backend) : backend_(&backend) {}

  /// Gives `picture` the table of an ICC profile, or none if that means sRGB.
  void attach(Picture& picture, ByteView profile);

  /// The values that look in `picture` as `srgb` looks in sRGB.
  Colour in_colours_of(const Picture& picture, const Colour& srgb);
  /// `other` with the values that look the same in `picture`.
  Picture in_colours_of(const Picture& picture, const Picture& other);

 private:
  struct Entry {
    std::shared_ptr<const image::SrgbTable> table;
    Buffer to_srgb;
    Buffer from_srgb;  ///< Made on first use.
  };

  Entry& remember(Entry entry);
  Entry& entry_of(const Picture& picture);

  Backend* backend_;
  std::deque<Entry> entries_;
};

}  // namespace facemill::picture
