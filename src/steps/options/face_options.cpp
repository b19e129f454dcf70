#include "steps/options/face_options.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/error.h"
#include "core/text.h"
#include "pipeline/faces/references.h"

namespace facemill::steps {

namespace {

const auto detector_option =
    option::list({"--detector", "yunet|yunet-n|centerface|blazeface|FILE|A,B",
                  "The detector, or its manifest: yunet, or blazeface if only that is "
                  "installed. Several are fused into one score"});
const auto landmarker_option = option::text(
    {"--landmarker", "facemesh-v2|facemesh|facemesh-iris|FILE",
     "The landmarker, or its manifest: the first of these that is installed and has the points"});
const auto min_score_option =
    option::number({"--min-score", "SCORE",
                    "The detector's threshold, 0 to 1: 0.7 for yunet, and lower in a thorough search"},
                   0, 1);
const auto search_option = option::choice<face::Effort>(
    "--search", {{"normal", face::Effort::normal}, {"thorough", face::Effort::thorough}},
    "Up to 2 MP, or full size with all rotations and a low threshold", "normal");
const auto min_face_option = option::number(
    {"--min-face", "PX", "The smallest face to look for, which sets the resolution of the search"}, 1,
    max_side);
const auto rotations_option =
    option::flag("--rotations", "Also look for faces that are on their side or upside down");
const auto faces_option = option::choice<face::Selection>(
    "--faces",
    {{"all", face::Selection::all}, {"largest", face::Selection::largest}, {"one", face::Selection::one}},
    "Which faces to keep; one rejects a photo with none, or with several of --min-size", "all");
const auto min_size_option =
    option::number({"--min-size", "PX", "Drop faces whose box's longer side is less"}, 0, 1e6);
const auto max_yaw_option =
    option::number({"--max-yaw", "DEGREES", "Drop faces that are turned further to either side"}, 0, 180);
const auto max_pitch_option =
    option::number({"--max-pitch", "DEGREES", "Drop faces that look further up or down"}, 0, 180);
const auto min_sharpness_option =
    option::number({"--min-sharpness", "SHARPNESS",
                    "Drop faces that are less sharp, 0 to 1; 0.3 removes the plainly blurred"},
                   0, 1e6);
const auto min_presence_option = option::number(
    {"--min-presence", "BELIEF", "Drop faces that the landmarker believes in less, 0 to 1"}, 0, 1);
const auto min_eyes_open_option = option::number(
    {"--min-eyes-open", "RATIO", "Drop faces with an eye that is less open; 0.13 removes blinks"}, 0, 1);
const auto min_quality_option = option::number(
    {"--min-quality", "QUALITY", "Drop worse shots, 0 to 1, by sharpness, pose, light, size and eyes"}, 0, 1);
const auto max_upscale_option =
    option::number({"--max-upscale", "FACTOR", "Drop faces that align or crop would enlarge more"}, 0, 1e6);
const auto max_padded_option = option::number(
    {"--max-padded", "SHARE", "Drop faces with more of their crop outside the photo, 0 to 1"}, 0, 1);
const auto embedder_option = option::text(
    {"--embedder", "sface|FILE", "The network that tells people apart, or its manifest", "sface"});
const auto references_option =
    option::text({"--people", "DIR", "Name faces after the photos DIR/NAME.jpg, or those in DIR/NAME/"});
const auto person_option =
    option::list({"--person", "NAME,...", "Keep only these people, as --people or the records name them"});
const auto unique_option = option::flag(
    "--unique", "Drop a face that repeats an earlier one: the same photo, resized or saved again");

face::People read_people(const Arguments& arguments) {
  if (arguments.given(references_option) && arguments[references_option].empty())
    arguments.refuse(references_option, "a folder");
  face::People people{arguments[embedder_option], arguments.if_given(references_option).value_or(""),
                      arguments.if_given(person_option).value_or(std::vector<std::string>()),
                      arguments.given(unique_option)};
  if (!people.references.empty()) check_names(person_option, people.only, people.references);
  return people;
}

}  // namespace

Options face_options() {
  using enum pipeline::Subject;
  using option::about;
  return about(search, {detector_option}) + about(landmarks, {landmarker_option}) +
         about(search, {min_score_option, search_option, min_face_option, rotations_option}) +
         about(faces, {faces_option, min_size_option, max_yaw_option, max_pitch_option, min_sharpness_option,
                       min_presence_option, min_eyes_open_option, min_quality_option}) +
         about(crops, {max_upscale_option, max_padded_option}) + about(embeddings, {embedder_option}) +
         about(faces, {references_option, person_option, unique_option});
}

face::Options read_face_options(const Arguments& arguments) {
  return {.detectors = arguments.if_given(detector_option).value_or(std::vector<std::string>()),
          .landmarker = arguments.if_given(landmarker_option).value_or(""),
          .search = {.effort = arguments[search_option],
                     .min_score = arguments.if_given(min_score_option),
                     .min_face = arguments.if_given(min_face_option),
                     .rotations = arguments.given(rotations_option)},
          .filters = {.faces = arguments[faces_option],
                      .faces_named = arguments.given(faces_option),
                      .min_size = arguments.if_given(min_size_option),
                      .max_yaw = arguments.if_given(max_yaw_option),
                      .max_pitch = arguments.if_given(max_pitch_option),
                      .min_sharpness = arguments.if_given(min_sharpness_option),
                      .min_presence = arguments.if_given(min_presence_option),
                      .min_eyes_open = arguments.if_given(min_eyes_open_option),
                      .min_quality = arguments.if_given(min_quality_option),
                      .max_upscale = arguments.if_given(max_upscale_option),
                      .max_padded = arguments.if_given(max_padded_option)},
          .people = read_people(arguments)};
}

void check_names(const OptionInfo& option, const std::vector<std::string>& names, const std::string& folder) {
  const std::vector<std::string> known = pipeline::people_in(folder);
  for (const std::string& name : names) {
    if (std::ranges::find(known, name) != known.end()) continue;
    throw UsageError(
        fmt::format("{}: {} has no photo of '{}'{}", option.name, folder, name,
                    suggestion(name, std::vector<std::string_view>(known.begin(), known.end()))));
  }
}

}  // namespace facemill::steps
