// What the steps that make pictures share.
#pragma once

#include "pipeline/step/step.h"
#include "steps/options/arguments.h"
#include "vision/picture/layer.h"

namespace facemill::steps {

inline const auto filter_option =
    option::choice<ops::Filter>("--filter",
                                {{"nearest", ops::Filter::nearest},
                                 {"box", ops::Filter::box},
                                 {"bilinear", ops::Filter::bilinear},
                                 {"bicubic", ops::Filter::bicubic},
                                 {"lanczos", ops::Filter::lanczos}},
                                "How pixels are resampled, as in Pillow", "bicubic");

/// An option that takes an sRGB colour. Its message also offers the option's keywords.
Option<picture::Colour> colour_of(OptionInfo info);

/// Of the items that have not failed, in order.
std::vector<pipeline::View*> views_of(pipeline::Items items);

/// The faces that a view is about: its own, or else all of the record's.
std::vector<FaceRecord*> faces_in(Record& record, const pipeline::View& view);

/// `wanted`, unless the view holds class numbers, which must not be averaged.
ops::Filter filter_for(const pipeline::View& view, ops::Filter wanted);

/// The values that show an sRGB colour in a view. In a mask, only black means nothing, so it is that.
picture::Colour colour_in(pipeline::Workbench& workbench, const pipeline::View& view,
                          const picture::Colour& srgb);

/// Throws InputError if a picture of this size would be beyond --max-pixels.
void check_size(const pipeline::Workbench& workbench, Size size);

/// The view of `edited`, a copy of a view's picture, with a mask in which to note the pixels that change, if
/// the picture is the source but for such pixels.
pipeline::View editable(Backend& backend, const pipeline::View& view, Picture edited);

/// How a picture is brought to a size of another shape.
enum class Fit : std::uint8_t { contain, cover, pad, stretch };

inline Option<Fit> fit_of(std::string_view help, std::string_view fallback) {
  return option::choice<Fit>(
      "--fit",
      {{"contain", Fit::contain}, {"cover", Fit::cover}, {"pad", Fit::pad}, {"stretch", Fit::stretch}}, help,
      fallback);
}

struct Fitted {
  Size size;
  Affine map;  ///< From the picture's coordinates to the result's.
};

/// As the functions of these names in Pillow's ImageOps do it.
Fitted fit(Size picture, Size wanted, Fit how);

/// For `StepPlan::start`, where the step is made from the workbench and its settings.
template <class ThisStep, class Settings>
auto starter(Settings settings) {
  return [settings = std::move(settings)](pipeline::Workbench& workbench) -> std::unique_ptr<pipeline::Step> {
    return std::make_unique<ThisStep>(workbench, settings);
  };
}

}  // namespace facemill::steps
