// Plane geometry. x points right and y down; pixel centres are whole numbers.
#pragma once

#include <cmath>

#include "core/data_type.h"

namespace facemill {

/// The longest side that an option may ask for: JPEG's.
inline constexpr int max_side = 65'500;

struct Size {
  int width = 0;
  int height = 0;

  FM_HOST_DEVICE Index area() const { return Index{width} * height; }
  bool operator==(const Size&) const = default;
};

/// Of an EXIF orientation, 1 to 8.
FM_HOST_DEVICE inline bool swaps_axes(int orientation) { return orientation >= 5; }
FM_HOST_DEVICE inline Size upright_size(Size stored, int orientation) {
  return swaps_axes(orientation) ? Size{stored.height, stored.width} : stored;
}

struct Point {
  float x = 0;
  float y = 0;

  bool operator==(const Point&) const = default;
};

FM_HOST_DEVICE inline Point operator+(Point a, Point b) { return {a.x + b.x, a.y + b.y}; }
FM_HOST_DEVICE inline Point operator-(Point a, Point b) { return {a.x - b.x, a.y - b.y}; }
FM_HOST_DEVICE inline Point operator*(Point p, float factor) { return {p.x * factor, p.y * factor}; }
FM_HOST_DEVICE inline float dot(Point a, Point b) { return a.x * b.x + a.y * b.y; }
FM_HOST_DEVICE inline float length(Point p) { return std::sqrt(dot(p, p)); }

/// A rectangle by its edges' coordinates: a whole W x H picture is {-0.5, -0.5, W, H}.
struct Box {
  float x = 0;
  float y = 0;
  float width = 0;
  float height = 0;

  FM_HOST_DEVICE Point centre() const { return {x + width / 2, y + height / 2}; }
  FM_HOST_DEVICE float area() const { return width * height; }
  bool operator==(const Box&) const = default;
};

/// The map (x, y) -> (a x + b y + c, d x + e y + f).
struct Affine {
  float a = 1, b = 0, c = 0;
  float d = 0, e = 1, f = 0;

  static Affine translation(Point by) { return {1, 0, by.x, 0, 1, by.y}; }
  static Affine scaling(float x, float y) { return {x, 0, 0, 0, y, 0}; }
  /// Positive angles turn clockwise on screen.
  static Affine rotation(float radians) {
    return {std::cos(radians), -std::sin(radians), 0, std::sin(radians), std::cos(radians), 0};
  }
  /// Takes the frame of a picture of size `from` onto that of one of size `to`.
  static Affine stretching(Size from, Size to) {
    const float x = static_cast<float>(to.width) / static_cast<float>(from.width);
    const float y = static_cast<float>(to.height) / static_cast<float>(from.height);
    return {x, 0, (x - 1) / 2, 0, y, (y - 1) / 2};
  }

  FM_HOST_DEVICE Point operator()(Point p) const { return {a * p.x + b * p.y + c, d * p.x + e * p.y + f}; }
  FM_HOST_DEVICE float determinant() const { return a * e - b * d; }
  /// How much lengths grow, as the geometric mean over both axes.
  FM_HOST_DEVICE float scale() const { return std::sqrt(std::fabs(determinant())); }
  FM_HOST_DEVICE Affine inverse() const {
    const float det = determinant();
    return {e / det, -b / det, (b * f - e * c) / det, -d / det, a / det, (d * c - a * f) / det};
  }
  bool operator==(const Affine&) const = default;
};

/// The map that applies `first`, then `then`.
FM_HOST_DEVICE inline Affine operator*(const Affine& then, const Affine& first) {
  const Point shift = then({first.c, first.f});
  return {then.a * first.a + then.b * first.d, then.a * first.b + then.b * first.e, shift.x,
          then.d * first.a + then.e * first.d, then.d * first.b + then.e * first.e, shift.y};
}

}  // namespace facemill
