// Lengths on paper, as options spell them.
#pragma once

#include <optional>
#include <string_view>
#include <utility>

#include "core/geometry.h"

namespace facemill::steps {

/// A number with what follows it, such as "32mm". The number is NaN if there is none.
std::pair<float, std::string_view> number_and_unit(std::string_view text);

/// 0 unless it is mm, cm or in.
float inches_per(std::string_view unit);

/// Of "35x45mm" or "2in", in inches. Nothing for any other text.
std::optional<Point> parse_paper_size(std::string_view text);

}  // namespace facemill::steps
