#pragma once

#include <functional>
#include <string>

#include "core/system/lines.h"

namespace facemill::pipeline {

struct ListEntry {
  std::string text;
  bool is_record = false;  ///< Or else a path.
  std::size_t line = 0;    ///< Where it starts, from 1.
};

/// Visits each path and record of a list. A record may span lines, as `jq .` prints it, and records or paths
/// may stand in a JSON array. It never waits for the line after. Throws UsageError if the bytes are no list
/// at all.
void read_list(const ByteSource& source, bool nul_ended, const std::function<void(ListEntry)>& visit);

/// What is likely to be wrong with a listed path that leads to no file; empty if nothing in it is odd.
std::string_view oddity_of(std::string_view path);

}  // namespace facemill::pipeline
