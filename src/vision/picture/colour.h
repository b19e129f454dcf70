// Colours as users name them.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "core/pixels/pixels.h"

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

}  // namespace facemill::picture
