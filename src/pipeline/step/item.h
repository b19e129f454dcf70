// What travels through a chain of steps: one input, its record, and the pictures made of it so far.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/pixels/image.h"
#include "core/shape.h"
#include "pipeline/records/record.h"
#include "vision/picture/layer.h"

namespace facemill::pipeline {

enum class Content : std::uint8_t {
  photo,   ///< Written in the input's format, with its colour profile and density.
  cutout,  ///< A photo whose alpha matters: PNG by default.
  mask,    ///< One channel of numbers: PNG by default, and no profile.
  tensor,  ///< The picture's bytes, f16 or f32, are the elements of `View::shape`: written as .npy.
};

/// What a step asks of the file that a picture becomes. Encoder threads carry it out.
struct EncodeHints {
  std::optional<float> dpi;   ///< Instead of the source's density.
  std::size_t max_bytes = 0;  ///< The quality falls until the file fits, or the input is rejected; 0 is off.
  bool keep_profile = true;   ///< False once the pixels have been converted to sRGB.
};

/// One of an item's current pictures. Never write to a picture that a step was given: make a new one.
struct View {
  Picture picture;
  Affine from_source;       ///< From the coordinates of the upright source to the picture's.
  std::optional<int> face;  ///< The id of the face that the picture is of, if it is of one.
  Content content = Content::photo;
  Shape shape;  ///< Of a tensor, without a batch axis.
  EncodeHints hints;
  bool class_numbers = false;  ///< Of a mask: its values name classes, so they must not be averaged.
  /// Set if `picture` is the upright source but for the pixels where this one-channel u8 picture of the same
  /// size is not 0. JPEG to JPEG, blocks without such pixels then keep their coefficients.
  std::optional<Picture> changed;
  /// Whether `picture` is the upright source itself.
  bool is_source = false;
  /// What a step has put behind the person, in sRGB.
  std::optional<std::array<float, 4>> backdrop;

  /// The view of a picture made from this one. `map` takes this picture's coordinates to the new one's.
  View derive(Picture made, const Affine& map = {}) const {
    return {std::move(made), map * from_source, face, content, shape,
            hints,           class_numbers,     {},   false,   backdrop};
  }
};

struct Item {
  Record record;
  Picture source;  ///< Upright, in the file's own colours, depth and channels.
  /// A search of a large JPEG reads this. In a chain that only searches, the source then has no pixels.
  std::optional<picture::SmallerCopy> reduced;
  Picture searched;  ///< In which this chain found the faces. It has no pixels if they came with the record.
  /// What the last step passed on, at first the source alone. A step that makes pictures replaces them.
  std::vector<View> views;
  std::optional<float> dpi;  ///< The source file's.

  /// A crowd's crops are cut a part at a time: the step that cuts them is run again while `next` is short of
  /// the last face.
  struct Portion {
    std::size_t max_bytes = 0;  ///< 0: all at once.
    std::size_t next = 0;       ///< The place of the first face that is still to be cut.
  } portion;
};

}  // namespace facemill::pipeline
