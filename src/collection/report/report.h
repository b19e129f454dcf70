#pragma once

#include <string>

#include "collection/report/tally.h"
#include "core/system/publish.h"
#include "pipeline/step/step.h"

namespace facemill::report {

struct Settings {
  std::string folder;
  bool shows_originals = false;
  Replace replace = Replace::no;
  pipeline::StepPlan cover;  ///< Hides all the faces that it is given.
  std::string command;       ///< The one that makes the report.
};

/// Whether the folder holds a report without records, or with unreadable outputs. The next may replace it.
bool holds_incomplete_report(const std::string& folder);

/// Writes both index.html and SHA256SUMS, or neither. Returns how many of the outputs could not be read.
/// Throws FatalError.
std::size_t write_report(const Tally& tally, const Settings& settings);

}  // namespace facemill::report
