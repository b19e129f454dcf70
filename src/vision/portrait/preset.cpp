#include "vision/portrait/preset.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/error.h"
#include "core/paths.h"
#include "core/system/file.h"
#include "core/system/messages.h"
#include "core/text.h"
#include "vision/models/section.h"

namespace facemill::portrait {
namespace {

using models::Section;

constexpr std::size_t max_file_bytes = 1U << 16U;

void read_limits(const Section& section, bool is_strict, Preset& preset, std::vector<std::string>& unknown) {
  std::vector<std::string_view> names;
  for (const Rule& rule : rules) {
    const std::string name(names.emplace_back(rule.word));
    Range& range = preset.limits[rule.value] = rule.usual;
    const Section own = section.section(name.c_str());
    const bool is_listed = section.has(name.c_str());
    if (is_listed || !is_strict) range = {};
    // Reading takes no infinity.
    const auto read = [&](const char* key, float& limit) {
      if (own.has(key)) own.read(key, limit = 0, -1e6, 1e6);
    };
    read("min", range.low);
    read("max", range.high);
    own.check(range.low <= range.high, "max", "at least the min");
    if (rule.value == Measure::room_above) preset.room = is_listed ? range : rule.usual;
    own.note_unknown_keys({"min", "max"}, unknown);
  }
  section.note_unknown_keys(names, unknown);
  const Range head = preset.limits[Measure::head];
  section.check(head.low > 0 && head.high <= preset.size.y, "head",
                "a min and a max in millimetres, within the photo's height");
}

Preset parse(std::string_view text, const std::string& source) {
  const models::Json json = models::Json::parse(text);
  const Section top(json, source + ": ");
  Preset preset{.name = std::string(without_extension(file_of(source)))};
  int version = 1;
  top.read("v", version, 1, 1);
  top.read("name", preset.name);
  top.read("summary", preset.summary);
  top.read("unchecked", preset.unchecked);
  top.check(top.has("size"), "size", "a width and a height in millimetres");
  top.read_pair("size", preset.size.x, preset.size.y, 5, 500);
  top.read("dpi", preset.dpi, 30, 2400);
  top.read("max_bytes", preset.max_bytes, 1, 1e9);
  top.read("format", preset.format);
  top.check(preset.format.empty() || preset.format == "jpg" || preset.format == "png", "format",
            "jpg or png");
  top.read("srgb", preset.is_srgb);
  bool is_strict = false;
  top.read("strict", is_strict);
  std::vector<std::string> unknown;
  read_limits(top.section("limits"), is_strict, preset, unknown);
  top.note_unknown_keys(
      split("v name summary sources unchecked size dpi max_bytes format srgb strict limits", ' '), unknown);
  for (const std::string& warning : unknown) say("warning: " + warning);
  return preset;
}

}  // namespace

Size Preset::pixels() const {
  return {static_cast<int>(std::lround(size.x * dpi / mm_an_inch)),
          static_cast<int>(std::lround(size.y * dpi / mm_an_inch))};
}

Composition Preset::composition() const {
  // A tenth of a millimetre within each limit, so that a ruler agrees.
  const auto in_pixels = [&](Range mm) {
    const float inset = std::min(0.1F, (mm.high - mm.low) / 2);
    return Range{(mm.low + inset) * dpi / mm_an_inch,
                 std::max(mm.low + inset, mm.high - inset) * dpi / mm_an_inch};
  };
  const Range heads = in_pixels(limits.at(Measure::head));
  const Range eyes = in_pixels(limits.at(Measure::eye_height));
  const auto height = static_cast<float>(pixels().height);
  return {.size = pixels(),
          .head = std::midpoint(heads.low, heads.high),
          .heads = heads,
          .eye_lines = {height - eyes.high, height - eyes.low},
          .crowns = in_pixels(room),
          .avoids_padding = true};
}

const std::vector<Preset>& built_in_presets() {
  static const std::vector<Preset> all = [] {
    std::vector<Preset> presets;
    for (const std::string_view text : embedded_presets())
      presets.push_back(parse(text, "a built-in preset"));
    return presets;
  }();
  return all;
}

Preset find_preset(const std::string& name) try {
  if (name.find_first_of("/.") != std::string::npos)
    return parse(text_of(read_file(name, max_file_bytes)), name);
  std::string names;
  for (const Preset& preset : built_in_presets()) {
    if (preset.name == name) return preset;
    names += preset.name + ", ";
  }
  throw Error(fmt::format("there is no preset '{}': give one of {}or the path of a file", name, names));
} catch (const Error& error) {
  throw UsageError(error.what());
} catch (const models::Json::exception& error) {
  throw UsageError(fmt::format("{}: not a preset: {}", name, error.what()));
}

}  // namespace facemill::portrait
