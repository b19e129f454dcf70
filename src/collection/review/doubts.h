#pragma once

#include <string_view>
#include <vector>

#include "pipeline/records/record.h"

namespace facemill::review {

/// Why a record deserves a look, and how much.
struct Doubts {
  float weight = 0;                       ///< 0 to 1.
  std::vector<std::string_view> reasons;  ///< The weightiest first; the page's filters go by them.
};

Doubts doubts_of(const Record& record);

}  // namespace facemill::review
