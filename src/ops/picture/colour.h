// One pixel's colour, whatever the format that it is read from or written to.
#pragma once

#include <algorithm>

#include "core/pixels/pixels.h"

namespace facemill::ops {

/// From 0 to 1, with red, green and blue premultiplied by alpha, so that colours can be averaged.
struct Rgba {
  float r = 0;
  float g = 0;
  float b = 0;
  float a = 0;
};

FM_HOST_DEVICE inline Rgba operator+(Rgba p, Rgba q) { return {p.r + q.r, p.g + q.g, p.b + q.b, p.a + q.a}; }
FM_HOST_DEVICE inline Rgba operator*(Rgba p, float k) { return {p.r * k, p.g * k, p.b * k, p.a * k}; }
FM_HOST_DEVICE inline Rgba mix(Rgba from, Rgba to, float share) { return from * (1 - share) + to * share; }
FM_HOST_DEVICE inline Rgba over(Rgba top, Rgba bottom) { return top + bottom * (1 - top.a); }

/// NaN becomes 0.
FM_HOST_DEVICE inline float saturate(float value) { return value > 0 ? (value < 1 ? value : 1.F) : 0.F; }

FM_HOST_DEVICE inline Rgba premultiplied(float r, float g, float b, float a) {
  return {r * a, g * a, b * a, a};
}

/// The same hue at another opacity. A colour that has no opacity has no hue either, and counts as black.
FM_HOST_DEVICE inline Rgba with_alpha(Rgba colour, float alpha) {
  const float gain = colour.a > 0 ? alpha / colour.a : 0.F;
  return {colour.r * gain, colour.g * gain, colour.b * gain, alpha};
}

FM_HOST_DEVICE inline Rgba on_white(Rgba colour) { return over(colour, {1, 1, 1, 1}); }

/// Rec. 601, as in Pillow and JPEG; written so that greys come through exactly.
FM_HOST_DEVICE inline float luma(Rgba colour) {
  return colour.g + 0.299F * (colour.r - colour.g) + 0.114F * (colour.b - colour.g);
}

[[gnu::always_inline]] FM_HOST_DEVICE inline Rgba load_colour(const Pixels& pixels, int x, int y) {
  const PixelFormat format = pixels.format;
  const Index first = pixels.index(x, y);
  const float unit = 1 / format.full_scale();
  const auto channel = [&](int c) { return load_element(pixels.data, format.type, first + c) * unit; };
  const float alpha = format.has_alpha() ? channel(format.channels - 1) : 1.F;
  const float red = channel(0);
  return format.channels < 3 ? premultiplied(red, red, red, alpha)
                             : premultiplied(red, channel(1), channel(2), alpha);
}

/// Pixels without alpha get the colour on white, and grey ones its luma. Only integer types clip.
[[gnu::always_inline]] FM_HOST_DEVICE inline void store_colour(const Pixels& pixels, int x, int y,
                                                               Rgba colour) {
  const PixelFormat format = pixels.format;
  const Index first = pixels.index(x, y);
  const float full = format.full_scale();
  const auto put = [&](int c, float value) {
    store_element(pixels.data, format.type, first + c, value * full);
  };
  const Rgba hue = format.has_alpha() ? with_alpha(colour, 1) : on_white(colour);
  if (format.channels < 3) {
    put(0, luma(hue));
  } else {
    put(0, hue.r);
    put(1, hue.g);
    put(2, hue.b);
  }
  if (format.has_alpha()) put(format.channels - 1, colour.a);
}

/// Trilinear, for an opaque colour and a table that has entries. The result is not clipped.
FM_HOST_DEVICE inline Rgba interpolate(const ColourTable& table, Rgba hue) {
  const int side = table.side;
  int cell = 0;
  const auto locate = [&](float value) {
    const float position = saturate(value) * static_cast<float>(side - 1);
    const int below = std::min(static_cast<int>(position), side - 2);
    cell = cell * side + below;
    return position - static_cast<float>(below);
  };
  const float r = locate(hue.r);
  const float g = locate(hue.g);
  const float b = locate(hue.b);
  const auto along_blue = [&](int offset) {
    const float* entry = table.entries + Index{3} * (cell + offset);
    return mix({entry[0], entry[1], entry[2], 1}, {entry[3], entry[4], entry[5], 1}, b);
  };
  const auto along_green = [&](int offset) { return mix(along_blue(offset), along_blue(offset + side), g); };
  return mix(along_green(0), along_green(side * side), r);
}

/// Interpolates, then clips. Alpha stays as it is.
FM_HOST_DEVICE inline Rgba look_up(const ColourTable& table, Rgba colour) {
  const Rgba mapped = interpolate(table, with_alpha(colour, 1));
  return premultiplied(saturate(mapped.r), saturate(mapped.g), saturate(mapped.b), colour.a);
}

}  // namespace facemill::ops
