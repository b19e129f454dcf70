// The parts of a report, as HTML.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "collection/report/tally.h"
#include "core/bytes.h"

namespace facemill::report {

/// Safe between tags and in quoted attributes.
std::string escaped(std::string_view text);

/// Its cells are text.
std::string table(const std::vector<std::string>& headings,
                  const std::vector<std::vector<std::string>>& rows);
/// Empty if it has counted nothing.
std::string plot(const Histogram& histogram);
/// The picture is part of the page, so no report leaves files behind for the next.
std::string image(ByteView jpeg, std::string_view description);
/// How a page begins whose report had no records, or could not read all of its outputs.
inline constexpr std::string_view incomplete_page_start =
    "<!doctype html>\n<!-- This facemill report is incomplete. -->\n";
/// A page that runs no script and loads nothing.
std::string page(std::string_view title, std::string_view body, bool is_complete);

}  // namespace facemill::report
