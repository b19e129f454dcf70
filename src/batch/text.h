// Bytes as text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace facemill::batch {

/// The length of the well-formed UTF-8 character that `text` starts with, or 0. Requires a byte.
std::size_t utf8_length(std::string_view text);
/// Whether that character is in the C0 or C1 set, which terminals obey. Requires a well-formed one.
bool starts_with_control(std::string_view text);
/// `bytes` with U+FFFD for each byte that is not part of a well-formed character.
std::string as_utf8(std::string_view bytes);

std::string to_base64(std::string_view bytes);
/// Empty if `text` is not base64.
std::string from_base64(std::string_view text);

/// Keeps empty parts, so there is always one.
std::vector<std::string_view> split(std::string_view text, char separator);

}  // namespace facemill::batch
