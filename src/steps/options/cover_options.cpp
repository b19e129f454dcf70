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
    "What is hidden. Eyes alone do not anonymise: most such faces can still be named", "face");
const Option<face::Margin> margin_option{
    {"--margin", "SHARE|N%|Npx",
     "How far the cover reaches beyond a face; by default a tenth of its size, and 4 pixels"},
    parse_margin,
    "a share of the face up to 2, such as 0.25 or 25%, or pixels such as 12px"};

const auto spare_option = option::list({"--spare", "NAME,...",
                                        "Leave these people visible: where --people is sure of them, or else "
                                        "where you named them in the records"});

}  // namespace

Options cover_shape_options() { return {region_option, margin_option}; }

Options cover_options() {
  return cover_shape_options() + option::about(pipeline::Subject::spared_face, {spare_option});
}

pipeline::CoverStyle read_cover_shape(const Arguments& arguments) {
  return {arguments[region_option], arguments.if_given(margin_option).value_or(face::Margin{})};
}

pipeline::CoverStyle read_cover_style(const Arguments& arguments, const pipeline::FacePlan& faces) {
  pipeline::CoverStyle style = read_cover_shape(arguments);
  if (!arguments.given(spare_option)) return style;
  style.spared = arguments[spare_option];
  const std::string& references = faces.options.people.references;
  if (!references.empty()) check_names(spare_option, style.spared, references);
  if (references.empty() && !arguments.operands.empty())
    throw UsageError("--spare needs photos of those people, or records that name them: add --people DIR");
  return style;
}

}  // namespace facemill::steps
