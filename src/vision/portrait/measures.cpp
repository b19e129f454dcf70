#include "vision/portrait/measures.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/boxes.h"
#include "vision/face/framing.h"
#include "vision/face/mesh.h"
#include "vision/face/quality.h"
#include "vision/picture/layer.h"
#include "vision/segment/classes.h"

namespace facemill::portrait {
namespace {

constexpr int small_side = 256;

Measures of_shape(const PlacedFace& subject, Size crop, float dpi) {
  const face::Head& head = subject.head;
  const float mm = mm_an_inch / dpi;
  const float scale = subject.to_crop.scale();
  const float eye_line = subject.to_crop(head.eyes).y + 0.5F;
  const std::vector<Point> points = face::ibug_points(*subject.face);
  Measures measures{{Measure::head, head.height() * scale * mm},
                    {Measure::room_above, (eye_line - head.crown * scale) * mm},
                    {Measure::eye_height, (static_cast<float>(crop.height) - eye_line) * mm},
                    {Measure::roll, face::degrees(head.angle)},
                    {Measure::eyes_open, face::eyes_open_of(points)},
                    {Measure::mouth_open, length(points[62] - points[66]) / length(points[48] - points[54])},
                    {Measure::resolution, dpi / scale}};
  if (const std::optional<face::Pose>& pose = subject.face->pose)
    measures.insert({{Measure::yaw, pose->yaw}, {Measure::pitch, pose->pitch}});
  if (subject.face->sharpness) measures[Measure::sharpness] = *subject.face->sharpness;
  return measures;
}

float luma_at(const Pixels& rgb, int x, int y) {
  return (0.299F * rgb.load(x, y, 0) + 0.587F * rgb.load(x, y, 1) + 0.114F * rgb.load(x, y, 2)) / 255;
}

/// `measure` of each pixel in the box, in rising order.
template <class Measuring>
std::vector<float> sorted_in(const Pixels& small, const Box& box, Measuring measure) {
  const ops::Region region = picture::region_of(box, small.size);
  std::vector<float> values;
  for (int y = region.top; y < region.bottom; ++y) {
    for (int x = region.left; x < region.right; ++x) values.push_back(measure(small, x, y));
  }
  std::ranges::sort(values);
  return values;
}

float chroma_at(const Pixels& rgb, int x, int y) {
  const auto [low, high] = std::minmax({rgb.load(x, y, 0), rgb.load(x, y, 1), rgb.load(x, y, 2)});
  return (high - low) / 255;
}

/// The mean would call dark skin underexposed. The brightest parts, the eyes' whites among them, vary far
/// less.
void add_exposure(Measures& measures, const Pixels& small, const Box& face) {
  const std::vector<float> lumas = sorted_in(small, face, luma_at);
  if (lumas.empty()) return;
  measures[Measure::exposure] = lumas[lumas.size() * 99 / 100];
  measures[Measure::burnt_out] =
      static_cast<float>(lumas.end() - std::lower_bound(lumas.begin(), lumas.end(), 0.97F)) /
      static_cast<float>(lumas.size());
  measures[Measure::colour] = sorted_in(small, face, chroma_at)[lumas.size() * 3 / 4];
}

/// Compares what a lens would cover with the cheek below it, so the skin's own tone does not count. Light
/// from the side darkens one eye, and glasses both.
void add_eye_light(Measures& measures, const Pixels& small, std::span<const Point> points) {
  const float span = length(points[45] - points[36]);
  float lighter = -1;
  for (const int first : {36, 42}) {
    const Point eye = bounds_of(points.subspan(first, 6)).centre();
    const auto patch = [&](float top, float bottom) {
      return sorted_in(small, {eye.x - 0.15F * span, eye.y + top * span, 0.3F * span, (bottom - top) * span},
                       luma_at);
    };
    const std::vector<float> lens = patch(-0.06F, 0.16F), cheek = patch(0.36F, 0.52F);
    if (lens.empty() || cheek.empty()) continue;
    lighter = std::max(lighter, lens[lens.size() * 2 / 3] / std::max(cheek[cheek.size() * 2 / 3], 0.02F));
  }
  if (lighter >= 0) measures[Measure::eye_light] = lighter;
}

/// Away from the person, since the mask misses wisps of hair.
bool is_background(const Pixels& person, int x, int y) {
  constexpr int apart = 6;
  for (const int row : {y - apart, y, y + apart}) {
    for (const int column : {x - apart, x, x + apart}) {
      if (person.row(
              std::clamp(row, 0, person.size.height - 1))[std::clamp(column, 0, person.size.width - 1)] > 25)
        return false;
    }
  }
  return true;
}

void add_background(Measures& measures, const Pixels& small, const Pixels& person) {
  std::array<double, 3> sums{}, squares{};
  double count = 0, light = 0;
  for (int y = 0; y < small.size.height; ++y) {
    for (int x = 0; x < small.size.width; ++x) {
      if (!is_background(person, x, y)) continue;
      ++count;
      light += luma_at(small, x, y);
      for (int c = 0; c < 3; ++c) {
        const double value = small.load(x, y, c) / 255;
        sums.at(c) += value;
        squares.at(c) += value * value;
      }
    }
  }
  if (count < 20) return;
  double variance = 0;
  for (int c = 0; c < 3; ++c)
    variance = std::max(variance, squares.at(c) / count - std::pow(sums.at(c) / count, 2));
  measures[Measure::background_unevenness] = static_cast<float>(std::sqrt(variance));
  measures[Measure::background_lightness] = static_cast<float>(light / count);
  const auto [low, high] = std::ranges::minmax(sums);
  measures[Measure::background_tint] = static_cast<float>((high - low) / count);
}

}  // namespace

std::vector<Measures> measure(Backend& backend, face::Segmenter& person, std::span<const PlacedFace> placed,
                              Size crop, float dpi) {
  const Size small{std::max(1, static_cast<int>(small_side * crop.width / longer_side(crop))),
                   std::max(1, static_cast<int>(small_side * crop.height / longer_side(crop)))};
  const Affine to_small = Affine::stretching(crop, small);
  std::vector<picture::Rendering> renderings;
  for (const PlacedFace& subject : placed)
    renderings.push_back(
        {{subject.picture, subject.from_source * (to_small * subject.to_crop).inverse()}, small, {}, true});
  const std::vector<Picture> pictures = picture::render(backend, renderings);
  std::vector<face::Scene> scenes;
  for (const Picture& picture : pictures) scenes.push_back({picture});
  const std::vector<Image> masks = backend.download(person.coverage(scenes, face::foreground()));
  const std::vector<Image> images = backend.download(pictures);

  std::vector<Measures> all;
  for (std::size_t i = 0; i < placed.size(); ++i) {
    Measures& measures = all.emplace_back(of_shape(placed[i], crop, dpi));
    std::vector<Point> points = face::ibug_points(*placed[i].face);
    for (Point& point : points) point = to_small(placed[i].to_crop(point));
    const Box from_brows_to_mouth = bounds_of(std::span(points).subspan(17));
    add_exposure(measures, images[i].pixels, from_brows_to_mouth);
    add_eye_light(measures, images[i].pixels, points);
    add_background(measures, images[i].pixels, masks[i].pixels);
  }
  return all;
}

}  // namespace facemill::portrait
