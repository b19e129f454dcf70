#include <fmt/format.h>
#include <fmt/ranges.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "codec/labels/labels.h"
#include "core/boxes.h"
#include "core/error.h"
#include "core/text.h"

namespace facemill::labels {
namespace {

/// Which point takes each one's place in a mirror; empty where we do not know.
std::vector<int> mirrored(std::size_t points) {
  if (points == 5) return {1, 0, 2, 4, 3};
  if (points != 68) return {};
  return {16, 15, 14, 13, 12, 11, 10, 9,  8,  7,  6,  5,  4,  3,  2,  1,  0,  26, 25, 24, 23, 22, 21,
          20, 19, 18, 17, 27, 28, 29, 30, 35, 34, 33, 32, 31, 45, 44, 43, 42, 47, 46, 39, 38, 37, 36,
          41, 40, 54, 53, 52, 51, 50, 49, 48, 59, 58, 57, 56, 55, 64, 63, 62, 61, 60, 67, 66, 65};
}

std::vector<float> numbers_in(const std::string& line) {
  std::istringstream words(line);
  std::vector<float> numbers;
  for (std::string word; words >> word;) {
    const std::optional<float> value = parse_number(word, -1e6F, 1e6F);
    if (!value) refuse(fmt::format("'{}' is not a number", word));
    numbers.push_back(*value);
  }
  return numbers;
}

/// Ultralytics writes a track's number last, counting from 1.
bool is_track_number(float value) { return value >= 1 && value == std::floor(value); }

std::vector<Point> as_pairs(std::span<const float> numbers) {
  std::vector<Point> points;
  for (std::size_t i = 0; i + 1 < numbers.size(); i += 2) points.push_back({numbers[i], numbers[i + 1]});
  return points;
}

Box centred_box(std::span<const float> numbers) {
  return {numbers[0] - numbers[2] / 2, numbers[1] - numbers[3] / 2, numbers[2], numbers[3]};
}

bool is_convex(std::span<const Point> outline) {
  bool turns_left = false, turns_right = false;
  for (std::size_t i = 0; i < outline.size(); ++i) {
    const Point before = outline[(i + 1) % outline.size()] - outline[i];
    const Point after = outline[(i + 2) % outline.size()] - outline[(i + 1) % outline.size()];
    turns_left |= before.x * after.y < before.y * after.x;
    turns_right |= before.x * after.y > before.y * after.x;
  }
  return !turns_left || !turns_right;
}

/// An even count of numbers, which no kpt_shape explains, is an outline or else a box with points. This tells
/// which by their geometry, and throws InputError where both fit. YOLOv5-face writes a box with five points.
bool is_outline(std::span<const float> numbers) {
  constexpr std::size_t five = 5;
  const Box box = centred_box(numbers);
  const std::vector<Point> points = as_pairs(numbers.subspan(4));
  const auto is_absent = [](Point point) { return point == Point{-1, -1}; };
  const bool box_holds_points = std::ranges::all_of(points, [&](Point point) {
    return is_absent(point) || contains(grown(box, longer_side(box) / 4), point);
  });
  if (points.size() == five && std::ranges::any_of(points, is_absent)) return false;
  // Eyes and mouth corners both run from left to right, whereas an outline's far side runs back.
  if (points.size() == five && box_holds_points && dot(points[1] - points[0], points[4] - points[3]) > 0 &&
      !is_convex(points))
    return false;
  // An outline starts on its rim, whereas a box's centre lies amid its points.
  const Box spread = bounds_of(points);
  const bool starts_amid = contains(
      {spread.x + spread.width / 4, spread.y + spread.height / 4, spread.width / 2, spread.height / 2},
      box.centre());
  const bool may_be_pose =
      box_holds_points && (points.size() == five || starts_amid) && !is_convex(as_pairs(numbers));
  if (may_be_pose || std::ranges::min(numbers) < -0.5F || std::ranges::max(numbers) > 1.5F)
    refuse(
        "it is no outline in fractions of the picture; if it is a box with points, give kpt_shape in "
        "data.yaml");
  return true;
}

/// A box, its points, perhaps a score, and perhaps a track.
Face read_box(std::span<const float> numbers, std::size_t points, std::size_t values_a_point) {
  if (std::ranges::max(numbers.first(4)) > 2) refuse("its box is in pixels, not in fractions of the picture");
  Face face{.box = centred_box(numbers)};
  std::span<const float> rest = numbers.subspan(4);
  for (std::size_t i = 0; i < points; ++i, rest = rest.subspan(values_a_point)) {
    if (values_a_point == 2 ? rest[0] != -1 : rest[2] > 0) face.points.push_back({rest[0], rest[1]});
  }
  if (face.points.size() != points) face.points.clear();
  if (!rest.empty() && is_track_number(rest.back()) && (rest.size() == 2 || rest.back() > 1)) {
    face.track = static_cast<int>(rest.back());
    rest = rest.first(rest.size() - 1);
  }
  if (rest.size() > 1 || (rest.size() == 1 && (rest[0] < 0 || rest[0] > 1)))
    refuse("its numbers after the box are no score or track, and do not fit the kpt_shape of a data.yaml");
  if (!rest.empty()) face.score = rest[0];
  return face;
}

/// The numbers after the class.
Face read_yolo_shape(std::span<const float> numbers, const YoloDescription& description) {
  const std::size_t count = numbers.size();
  const bool has_points =
      description.points != 0 && count >= 4 + description.points * description.values_a_point;
  if (has_points) return read_box(numbers, description.points, description.values_a_point);
  if (description.points != 0 || count < 6 || count % 2 == 1 ||
      (count == 6 && is_track_number(numbers.back())))
    return read_box(numbers, 0, 0);
  if (!is_outline(numbers)) return read_box(numbers, 5, 2);
  if (description.kinds.empty())
    refuse("it may be an outline or a pose, and there is no data.yaml to say which");
  return {.box = bounds_of(as_pairs(numbers))};
}

Face read_yolo_line(std::span<const float> numbers, const YoloDescription& description) {
  if (numbers.size() < 5 || numbers[0] < 0 || numbers[0] != std::floor(numbers[0]))
    refuse("it is not a class, x, y, width and height");
  const auto kind = static_cast<std::size_t>(numbers[0]);
  Face face = read_yolo_shape(numbers.subspan(1), description);
  face.kind = kind < description.kinds.size() ? description.kinds[kind] : std::to_string(kind);
  return face;
}

}  // namespace

std::string yolo_labels(const Photo& photo, std::size_t points) {
  std::string text;
  const auto put = [&](Point point) {
    text += fmt::format(" {:.8f} {:.8f}", static_cast<double>(point.x) / photo.size.width,
                        static_cast<double>(point.y) / photo.size.height);
  };
  for (const Face& face : photo.faces) {
    text += '0';
    put(face.box.centre());
    put({face.box.width, face.box.height});
    for (std::size_t k = 0; k < points; ++k) {
      const bool seen = k < face.points.size() && is_inside(face.points[k], photo.size);
      put(seen ? face.points[k] : Point{});
      text += seen ? " 2" : " 0";
    }
    text += '\n';
  }
  return text;
}

std::string yolo_description(const DataSet& set) {
  const std::size_t points = set.points;
  std::string text =
      "train: images/train\nval: images/train  # Set some photos apart for this.\nnames:\n  0: face\n";
  if (points != 0) text += fmt::format("kpt_shape: [{}, 3]\n", points);
  if (const std::vector<int> pairs = mirrored(points); !pairs.empty())
    text += fmt::format("flip_idx: [{}]\n", fmt::join(pairs, ", "));
  if (std::ranges::any_of(set.photos, &Photo::may_lack_faces))
    text += "search: normal  # Faces may be missing. Delete this line once the labels have been checked.\n";
  return text;
}

YoloDescription read_yolo_description(std::string_view text) try {
  const YAML::Node root = YAML::Load(std::string(text));
  YoloDescription description;
  const YAML::Node names = root["names"];
  for (std::size_t i = 0; names && i < names.size(); ++i)
    description.kinds.push_back(names[i].as<std::string>());
  if (const YAML::Node shape = root["kpt_shape"]) {
    description.points = shape[0].as<std::uint16_t>();
    description.values_a_point = shape[1].as<int>() == 2 ? 2 : 3;
  }
  description.may_lack_faces = root["search"].as<std::string>("") == "normal";
  return description;
} catch (const YAML::Exception& error) {
  refuse(fmt::format("it is not YOLO's YAML: {}", error.what()));
}

std::vector<Face> read_yolo_labels(std::string_view text, const YoloDescription& description) {
  if (text.starts_with("\uFEFF")) text.remove_prefix(3);
  std::vector<Face> faces;
  int number = 0;
  for (const std::string_view line : split(text, text.find('\n') == std::string_view::npos ? '\r' : '\n')) {
    ++number;
    try {
      if (const std::vector<float> numbers = numbers_in(std::string(line)); !numbers.empty())
        faces.push_back(read_yolo_line(numbers, description));
    } catch (const InputError& error) {
      refuse(fmt::format("line {}: {}", number, error.what()));
    }
  }
  return faces;
}

}  // namespace facemill::labels
