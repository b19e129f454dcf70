#include "steps/options/cover_options.h"

#include "core/error.h"
#include "core/text.h"
#include "steps/options/face_options.h"

namespace facemill::steps {
namespace {

/// "20%" or "0.2" of the face, or "12px".
std::optional<face::Margin> parse_margin(std::string_view text) {
  if (text.ends_with("px")) {
    const auto pixels = parse_number(text.substr(0, text.size() - 2), 0.F, float{max_side});
    return pixels ? std::optional(face::Margin{0, *pixels}) : std::nullopt;
  }
  const float unit = text.ends_with('%') ? 100 : 1;
  const auto share = parse_number(text.substr(0, text.size() - (unit == 1 ? 0 : 1)), 0.F, 2 * unit);
  return share ? std::optional(face::Margin{*share / unit, 0}) : std::nullopt;
}

const auto region_option = option::choice<face::Region>(
    "--region", {{"face", face::Region::face}, {"head", face::Region::head}, {"eyes", face::Region::eyes}},
    "What is hidden", "face");
const Option<face::Margin> margin_option{
    {"--margin", "SHARE|N%|Npx",
     "How far the cover reaches beyond a face; by default a tenth of its size, and 4 pixels"},
    parse_margin,
    "a share of the face up to 2, such as 0.25 or 25%, or pixels such as 12px"};

const auto spare_option =
    option::list({"--spare", "NAME,...", "Leave these of --people visible, where it is surely they"});

}  // namespace

Options cover_options() { return {region_option, margin_option, spare_option}; }

pipeline::CoverStyle read_cover_style(const Arguments& arguments, const pipeline::FacePlan& faces) {
  pipeline::CoverStyle style{arguments[region_option],
                             arguments.if_given(margin_option).value_or(face::Margin{})};
  if (!arguments.given(spare_option)) return style;
  const std::string& references = faces.options.people.references;
  if (references.empty()) throw UsageError("--spare needs photos of those people: add --people DIR");
  check_names(spare_option, style.spared = arguments[spare_option], references);
  return style;
}

}  // namespace facemill::steps
