#include "codec/labels/labels.h"

#include <fmt/format.h>

#include <array>
#include <numbers>

#include "core/boxes.h"
#include "core/error.h"
#include "core/text.h"

namespace facemill::labels {

void refuse(const std::string& cause) { throw InputError("bad_labels", cause); }

float checked(double value) {
  if (!(std::fabs(value) < 1e9)) refuse(fmt::format("{} is no coordinate", value));
  return static_cast<float>(value);
}

std::string point_name(std::size_t index, std::size_t count) {
  constexpr std::array names{"right_eye", "left_eye", "nose", "mouth_right", "mouth_left"};
  return count == names.size() ? names.at(index) : std::to_string(index);
}

bool is_inside(Point point, Size size) {
  return contains({0, 0, static_cast<float>(size.width), static_cast<float>(size.height)}, point);
}

bool is_named_face(std::string_view kind) {
  const std::string name = lower_case(kind);
  return name == "face" || name == "faces";
}

Box turned_bounds(const Box& box, float degrees, Point pivot) {
  if (degrees == 0) return box;
  const Affine turn = Affine::rotation(degrees * std::numbers::pi_v<float> / 180);
  return bounds_of(corners_of(box, Affine::translation(pivot) * turn * Affine::translation(pivot * -1)));
}

void add_points(std::vector<Face>& faces, Face points, std::optional<std::size_t> grouped_with) {
  // A jaw or an ear may lie this share of a box's side outside it.
  constexpr float overhang = 0.25F;
  // A photo with more faces is refused later, and looking at them all would take quadratic time.
  constexpr std::size_t max_shapes = 10'000;
  const Box& bounds = points.box = bounds_of(points.points);
  const bool has_area = bounds.area() > 0;
  const auto holds_them = [&](const Face& face) {
    const Box reach = grown(face.box, overhang * longer_side(face.box));
    return face.box.area() > 0 && contains(reach, {bounds.x, bounds.y}) &&
           contains(reach, {bounds.x + bounds.width, bounds.y + bounds.height});
  };
  Face* owner = grouped_with ? &faces.at(*grouped_with) : nullptr;
  for (std::size_t i = 0; !grouped_with && i < std::min(faces.size(), max_shapes); ++i) {
    Face& face = faces[i];
    const bool is_free = face.points.empty() || !has_area;
    if (is_free && holds_them(face) && (owner == nullptr || face.box.area() < owner->box.area()))
      owner = &face;
  }
  if (owner != nullptr && has_area) owner->points = points.points;
  const bool is_covered = owner != nullptr && (owner->kind == points.kind || is_named_face(owner->kind));
  if (!is_covered) faces.push_back(std::move(points));
}

}  // namespace facemill::labels
