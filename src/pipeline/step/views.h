// What the steps that make pictures share.
#pragma once

#include "pipeline/step/step.h"
#include "vision/picture/layer.h"

namespace facemill::pipeline {

/// The views of the items that have not failed, in order.
std::vector<View*> views_of(Items items);

/// The faces that a view is about: its own, or else all of the record's.
std::vector<FaceRecord*> faces_in(Record& record, const View& view);

/// `wanted`, unless the view holds class numbers, which must not be averaged.
ops::Filter filter_for(const View& view, ops::Filter wanted);

/// The values that show an sRGB colour in a view. In a mask, only black means nothing, so it is that.
picture::Colour colour_in(Workbench& workbench, const View& view, const picture::Colour& srgb);

/// Throws InputError if a picture of this size would be beyond --max-pixels.
void check_size(const Workbench& workbench, Size size);

/// The view of `edited`, a copy of a view's picture, with a mask in which to note the pixels that change, if
/// the picture is the source but for such pixels.
View editable(Backend& backend, const View& view, Picture edited);

/// How a picture is brought to a size of another shape.
enum class Fit : std::uint8_t { contain, cover, pad, stretch };

struct Fitted {
  Size size;
  Affine map;  ///< From the picture's coordinates to the result's.
};

/// As the functions of these names in Pillow's ImageOps do it.
Fitted fit(Size picture, Size wanted, Fit how);

}  // namespace facemill::pipeline
