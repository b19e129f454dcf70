// A standard for ID photos. docs/id-photos.md has the JSON.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "vision/portrait/measures.h"

namespace facemill::portrait {

struct Preset {
  std::string name;
  std::string summary;
  std::string unchecked;  ///< Its rules that we cannot measure.
  Point size;             ///< In millimetres.
  float dpi = 600;
  int max_bytes = 0;
  std::string format;               ///< The extension of the only format that it allows; empty for any.
  bool is_srgb = false;             ///< Whether the file must have three channels of 8 bits, in sRGB.
  std::map<Measure, Range> limits;  ///< Of every measure.
  Range room;                       ///< What to leave above the head, even where no rule checks it.

  Size pixels() const;
  Composition composition() const;
};

const std::vector<Preset>& built_in_presets();
/// By its name, or the path of its file. Throws UsageError.
Preset find_preset(const std::string& name);

/// The texts of presets/, which are built into the program.
std::vector<std::string_view> embedded_presets();

}  // namespace facemill::portrait
