#include "steps/crop_checks.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <cmath>

#include "pipeline/records/json.h"

namespace facemill::steps {

std::string check_face(FaceRecord& face, const portrait::Measures& measures, const portrait::Preset& preset) {
  const auto tidy = [](float value) { return std::round(value * 1e3) / 1e3; };
  nlohmann::json checks = nlohmann::json::object();
  std::string reasons;
  for (const portrait::Rule& rule : portrait::rules) {
    const auto measured = measures.find(rule.value);
    if (measured == measures.end()) continue;
    const float value = measured->second;
    const portrait::Range range = preset.limits.at(rule.value);
    nlohmann::json& check =
        checks[std::string(rule.word)] = {{"value", tidy(value)}, {"pass", range.holds(value)}};
    if (std::isfinite(range.low)) check["min"] = tidy(range.low);
    if (std::isfinite(range.high)) check["max"] = tidy(range.high);
    if (range.holds(value)) continue;
    const bool is_low = value < range.low;
    reasons += fmt::format("{}{} ({} {:.3g}, {} {:.3g})", reasons.empty() ? "" : "; ",
                           is_low ? rule.too_low : rule.too_high, rule.word, value,
                           is_low ? "at least" : "at most", is_low ? range.low : range.high);
  }
  face.unknown = with_members(without_field(face.unknown, "checks"), "checks", checks.dump());
  return reasons;
}

std::string describe_presets() {
  std::string text;
  for (const portrait::Preset& preset : portrait::built_in_presets()) {
    const portrait::Range head = preset.limits.at(portrait::Measure::head);
    text += fmt::format("{:<17}{:<14}{:<22}{}\n", preset.name,
                        fmt::format("{:g}x{:g}mm", preset.size.x, preset.size.y),
                        fmt::format("head {:g} to {:g}mm", head.low, head.high), preset.summary);
  }
  return text;
}

}  // namespace facemill::steps
