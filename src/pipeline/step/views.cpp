#include "pipeline/step/views.h"

#include <fmt/format.h>

#include "core/boxes.h"
#include "core/cure.h"
#include "core/error.h"
#include "vision/picture/profiles.h"

namespace facemill::pipeline {

std::vector<View*> views_of(Items items) {
  std::vector<View*> views;
  for (Item* item : items) {
    if (item->record.failed()) continue;
    for (View& view : item->views) views.push_back(&view);
  }
  return views;
}

std::vector<FaceRecord*> faces_in(Record& record, const View& view) {
  std::vector<FaceRecord*> faces;
  if (record.failed() || !record.faces) return faces;
  for (FaceRecord& face : *record.faces) {
    if (!view.face || *view.face == face.id) faces.push_back(&face);
  }
  return faces;
}

ops::Filter filter_for(const View& view, ops::Filter wanted) {
  return view.class_numbers ? ops::Filter::nearest : wanted;
}

picture::Colour colour_in(Workbench& workbench, const View& view, const picture::Colour& srgb) {
  if (view.content == Content::mask) return picture::black;
  return workbench.shared<picture::Profiles>(workbench.backend()).in_colours_of(view.picture, srgb);
}

void check_size(const Workbench& workbench, Size size) {
  if (size.area() <= workbench.max_pixels()) return;
  throw InputError("too_large", with_cure(fmt::format("a result of {}x{} pixels is beyond the limit",
                                                      size.width, size.height),
                                          Cure::allow_more_pixels));
}

View editable(Backend& backend, const View& view, Picture edited) {
  View result = view.derive(std::move(edited));
  if (view.changed) {
    result.changed = picture::copy_of(backend, *view.changed);
  } else if (view.is_source) {
    result.changed = picture::empty_mask(backend, view.picture.pixels.size);
  }
  return result;
}

Fitted fit(Size picture, Size wanted, Fit how) {
  const Affine stretch = Affine::stretching(picture, wanted);
  if (how == Fit::stretch) return {wanted, stretch};
  const Box frame = frame_of(picture);
  if (how == Fit::cover) {
    const float scale = std::max(stretch.a, stretch.e);
    return {wanted, Affine::translation(frame_of(wanted).centre()) * Affine::scaling(scale, scale) *
                        Affine::translation(frame.centre() * -1)};
  }
  const double scale = std::min(static_cast<double>(wanted.width) / picture.width,
                                static_cast<double>(wanted.height) / picture.height);
  const auto scaled = [&](int side) { return std::max(1, static_cast<int>(std::lrint(side * scale))); };
  const Size inner{scaled(picture.width), scaled(picture.height)};
  if (how == Fit::contain) return {inner, Affine::stretching(picture, inner)};
  const auto half = [](int spare) { return std::rint(static_cast<float>(spare) / 2); };
  return {wanted,
          Affine::translation({half(wanted.width - inner.width), half(wanted.height - inner.height)}) *
              Affine::stretching(picture, inner)};
}

}  // namespace facemill::pipeline
