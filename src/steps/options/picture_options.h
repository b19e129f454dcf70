// Options that several of the steps which make pictures have.
#pragma once

#include <fmt/format.h>

#include "pipeline/step/views.h"
#include "steps/options/arguments.h"
#include "vision/picture/crop.h"

namespace facemill::steps {

using pipeline::Fit;

inline const auto filter_option =
    option::choice<ops::Filter>("--filter",
                                {{"nearest", ops::Filter::nearest},
                                 {"box", ops::Filter::box},
                                 {"bilinear", ops::Filter::bilinear},
                                 {"bicubic", ops::Filter::bicubic},
                                 {"lanczos", ops::Filter::lanczos}},
                                "How pixels are resampled, as in Pillow", "bicubic");

inline Option<Fit> fit_of(std::string_view help, std::string_view fallback) {
  return option::choice<Fit>(
      "--fit",
      {{"contain", Fit::contain}, {"cover", Fit::cover}, {"pad", Fit::pad}, {"stretch", Fit::stretch}}, help,
      fallback);
}

/// An option that takes an sRGB colour. Its message also offers the option's keywords.
inline Option<picture::Colour> colour_of(OptionInfo info) {
  std::string expected;
  for (const std::string_view alternative : alternatives(info)) {
    if (is_keyword(alternative)) expected += fmt::format("{}, ", alternative);
  }
  return {std::move(info), picture::parse_colour,
          fmt::format("{}{}{}", expected, expected.empty() ? "" : "or ", picture::colour_spellings)};
}

/// The option --pad of a crop. Its colour is sRGB.
inline Option<picture::Padding> padding_of(std::string_view help, std::string_view fallback = {}) {
  return {{"--pad", "blur|edge|mirror|COLOUR", help, fallback},
          picture::parse_padding,
          fmt::format("blur, edge, mirror, or {}", picture::colour_spellings)};
}

}  // namespace facemill::steps
