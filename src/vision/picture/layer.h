// Making pictures from pictures. Here and in this folder's other headers, a function takes a whole batch's
// requests, queues them as a few lists of jobs without waiting, and returns a result for each, in order.
#pragma once

#include <span>
#include <vector>

#include "engine/runtime/backend.h"
#include "ops/picture/sampler.h"
#include "ops/region.h"
#include "vision/picture/colour.h"

namespace facemill::picture {

inline constexpr PixelFormat mask_format{1, DataType::u8};

/// A picture as seen from another's pixels: an ops::Sampler that keeps its memory alive.
struct Layer {
  Picture picture;
  Affine to_picture;
  ops::Filter filter = ops::Filter::bilinear;
  ops::Border border = ops::Border::edge;
  Colour fill = black;

  /// One colour everywhere, with no picture.
  static Layer solid(const Colour& colour);
  /// Pixel for pixel.
  static Layer exact(Picture picture);

  /// The same layer for other pixels, whose coordinates `map` takes to those of the present ones.
  Layer through(const Affine& map) const;
  ops::Sampler sampler() const;
};

struct Rendering {
  Layer layer;
  Size size;
  PixelFormat format;
  bool to_srgb = false;  ///< Otherwise the result keeps the layer's profile.
};

std::vector<Picture> render(Backend& backend, std::span<const Rendering> renderings);

struct StoredPicture {
  Picture picture;
  int orientation = 1;  ///< EXIF's.
};

/// A picture that is upright already is passed on.
std::vector<Picture> upright(Backend& backend, std::span<const StoredPicture> stored);

/// A picture at a half, a quarter and so on of its size, from which coarse views of it are made cheaply.
struct SmallerCopy {
  Picture picture;
  Affine from_picture;

  /// The copy of a picture that was reduced by `factor` as it was stored, and then turned upright.
  static SmallerCopy of(Picture reduced, int factor, Size stored, int orientation = 1);
};

/// Uninitialised, in the colours of `model`.
Picture allocate_like(Backend& backend, const Picture& model, Size size, PixelFormat format);
/// A copy that may be written to.
Picture copy_of(Backend& backend, const Picture& picture);
Picture empty_mask(Backend& backend, Size size);

/// The pixels of a picture whose centres lie in `box`.
ops::Region region_of(const Box& box, Size picture);

}  // namespace facemill::picture
