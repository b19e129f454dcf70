#include "steps/options/paper.h"

#include <charconv>

namespace facemill::steps {

std::pair<float, std::string_view> number_and_unit(std::string_view text) {
  float value = NAN;
  const auto parsed =
      std::from_chars(text.data(), text.data() + text.size(), value, std::chars_format::fixed);
  return {value, text.substr(parsed.ptr - text.data())};
}

float inches_per(std::string_view unit) {
  if (unit == "mm") return 1 / 25.4F;
  if (unit == "cm") return 1 / 2.54F;
  return unit == "in" ? 1 : 0;
}

std::optional<Point> parse_paper_size(std::string_view text) {
  const auto [width, rest] = number_and_unit(text);
  const auto [height, unit] =
      rest.starts_with('x') ? number_and_unit(rest.substr(1)) : std::pair(width, rest);
  const Point inches = Point{width, height} * inches_per(unit);
  return inches.x > 0 && inches.y > 0 ? std::optional(inches) : std::nullopt;
}

}  // namespace facemill::steps
