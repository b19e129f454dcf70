#include "pipeline/sources/given_faces.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/boxes.h"
#include "core/error.h"
#include "core/system/messages.h"
#include "vision/face/framing.h"

namespace facemill::pipeline {

namespace {

/// How far outside the picture a given face may reach, in picture sizes. A warp's time goes by its area.
constexpr float max_reach = 4;

void check_reach(const FaceRecord& face, Size size) {
  const auto side = longer_side(size);
  const auto far = [&](Point p) {
    return std::min(p.x, p.y) < -max_reach * side || std::max(p.x, p.y) > (max_reach + 1) * side;
  };
  const Box& box = face.box;
  if (far({box.x, box.y}) || far({box.x + box.width, box.y + box.height}) ||
      std::any_of(face.keypoints.begin(), face.keypoints.end(), far) ||
      std::any_of(face.landmarks.begin(), face.landmarks.end(), [&](auto& p) { return far(p.point()); })) {
    throw InputError("bad_record", fmt::format("face {} lies far outside the picture", face.id));
  }
  if (common_area(box, frame_of(size)) == 0) {
    throw InputError("bad_record",
                     fmt::format("face {} lies outside the {}x{} picture; a box is x, y, width, height",
                                 face.id, size.width, size.height));
  }
}

void check_units(const FaceRecord& face, Size picture) {
  const float side = longer_side(face.box);
  // Tools that write fractions let a box reach a little beyond the frame.
  const bool fractions = side <= 1 || (side < 2 && std::max(face.box.x, face.box.y) < 1);
  if (!fractions || longer_side(picture) <= 2) return;
  throw InputError(
      "bad_record",
      fmt::format("face {} is {:g} pixels large; give pixels, not fractions of the picture", face.id, side));
}

/// Covering or cutting a face takes time by its area.
void check_total_area(std::span<const FaceRecord> faces, Size picture) {
  const double most = std::max(64 * static_cast<double>(picture.area()), 256e6);
  double total = 0;
  for (const FaceRecord& face : faces) total += common_area(face.box, frame_of(picture));
  if (total > most)
    throw InputError(
        "too_large",
        fmt::format("its faces cover {:.0f} pixels in all, more than the limit of {:.0f}", total, most));
}

void vet(FaceRecord& face, Size picture) {
  check_units(face, picture);
  check_reach(face, picture);
  if (face::points_are_astray(face)) {
    notice("some faces' points do not lie in their boxes, and are discarded");
    static_cast<face::Face&>(face) = {.id = face.id, .box = face.box, .score = face.score};
    face.embedding.clear();
    face.lists_embedding = false;
  }
  if (face::boxes_only_its_points(face)) {
    notice("some faces are given by five points alone, and are widened to a whole face");
    face.box = face::whole_box(face);
    round_as_written(face);
  }
}

}  // namespace

void fit_to_picture(Record& record, Size picture) {
  const Size given = record.size.value_or(Size{});
  if ((given.width != 0 && given.width != picture.width) ||
      (given.height != 0 && given.height != picture.height))
    throw InputError("size_mismatch",
                     fmt::format("the record's width or height is not that of the picture, {}x{}",
                                 picture.width, picture.height));
  record.size = picture;
  if (!record.faces) return;
  for (FaceRecord& face : *record.faces) vet(face, picture);
  check_total_area(*record.faces, picture);
}

}  // namespace facemill::pipeline
