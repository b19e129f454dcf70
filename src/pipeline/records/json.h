// Records to and from their lines.
#pragma once

#include <string>
#include <string_view>

#include "pipeline/records/fields.h"

namespace facemill {

/// One line, with its newline. It is always UTF-8, and free of control characters.
std::string format_record(const Record& record);

/// A line that is not a sound record gives an error record, with what could be saved of it and a message that
/// starts with `where`. `name` is empty if the line has none.
Record parse_record(std::string_view line, std::string_view where);

/// The JSON Schema of the lines that `format_record` gives.
std::string record_schema();

/// Returns `fields` less the member called `key`.
UnknownFields without_field(const UnknownFields& fields, const std::string& key);

/// Returns `fields` with the members of the JSON object `members` in the object called `key`.
UnknownFields with_members(const UnknownFields& fields, const std::string& key, std::string_view members);

/// For `path` and `name` alone, and much faster if we wrote the line.
Record parse_record_head(std::string_view line);
/// Requires a line that `format_record` gave.
Status status_of_line(std::string_view line);

constexpr double power_of_ten(int exponent) { return exponent == 0 ? 1 : 10 * power_of_ten(exponent - 1); }

/// `value` rounded to so many decimals, without its point. What JSON cannot hold becomes 0.
inline std::int64_t in_last_places(float value, int decimals) {
  const double scaled = value * power_of_ten(decimals);
  return std::fabs(scaled) < 1e15 ? static_cast<std::int64_t>(scaled + std::copysign(0.5, scaled)) : 0;
}

}  // namespace facemill
