#include <fmt/format.h>

#include "pipeline/faces/face_tools.h"
#include "pipeline/faces/references.h"
#include "steps/registry.h"
#include "vision/detect/finder.h"
#include "vision/face/landmarker.h"

namespace facemill::steps {

namespace {

const auto detector = option::list({"--detector", "yunet|yunet-n|centerface|blazeface|FILE|A,B",
                                    "The detector, or its manifest: yunet, or blazeface if only that is "
                                    "installed. Several are fused into one score"});
const auto landmarker = option::text(
    {"--landmarker", "facemesh-v2|facemesh|facemesh-iris|FILE",
     "The landmarker, or its manifest: the first of these that is installed and has the points"});
const auto min_score =
    option::number({"--min-score", "SCORE",
                    "The detector's threshold, 0 to 1: 0.7 for yunet, and lower in a thorough search"},
                   0, 1);
const auto search = option::choice<face::Effort>(
    "--search", {{"normal", face::Effort::normal}, {"thorough", face::Effort::thorough}},
    "Up to 2 MP, or full size with all rotations and a low threshold", "normal");
const auto min_face = option::number(
    {"--min-face", "PX", "The smallest face to look for, which sets the resolution of the search"}, 1,
    max_side);
const auto rotations =
    option::flag("--rotations", "Also look for faces that are on their side or upside down");
const auto faces = option::choice<face::Selection>(
    "--faces",
    {{"all", face::Selection::all}, {"largest", face::Selection::largest}, {"one", face::Selection::one}},
    "Which faces to keep; one rejects a photo with none, or with several of --min-size", "all");
const auto min_size =
    option::number({"--min-size", "PX", "Drop faces whose box's longer side is less"}, 0, 1e6);
const auto max_yaw =
    option::number({"--max-yaw", "DEGREES", "Drop faces that are turned further to either side"}, 0, 180);
const auto max_pitch =
    option::number({"--max-pitch", "DEGREES", "Drop faces that look further up or down"}, 0, 180);
const auto min_sharpness =
    option::number({"--min-sharpness", "SHARPNESS",
                    "Drop faces that are less sharp, 0 to 1; 0.3 removes the plainly blurred"},
                   0, 1e6);
const auto min_presence = option::number(
    {"--min-presence", "BELIEF", "Drop faces that the landmarker believes in less, 0 to 1"}, 0, 1);
const auto max_upscale =
    option::number({"--max-upscale", "FACTOR", "Drop faces that align or crop would enlarge more"}, 0, 1e6);
const auto max_padded = option::number(
    {"--max-padded", "SHARE", "Drop faces with more of their crop outside the photo, 0 to 1"}, 0, 1);
const auto embedder = option::text(
    {"--embedder", "sface|FILE", "The network that tells people apart, or its manifest", "sface"});
const auto references =
    option::text({"--people", "DIR", "Name faces after the photos DIR/NAME.jpg, or those in DIR/NAME/"});
const auto person =
    option::list({"--person", "NAME,...", "Keep only these people, as --people or the records name them"});
const auto unique = option::flag(
    "--unique", "Drop a face that repeats an earlier one: the same photo, resized or saved again");

face::People read_people(const Arguments& arguments) {
  if (arguments.given(references) && arguments[references].empty()) arguments.refuse(references, "a folder");
  face::People people{arguments[embedder], arguments.if_given(references).value_or(""),
                      arguments.if_given(person).value_or(std::vector<std::string>()),
                      arguments.given(unique)};
  if (!people.references.empty()) check_names(person, people.only, people.references);
  return people;
}

}  // namespace

Options face_options() {
  return {detector,    landmarker, min_score, search,     min_face,      rotations,
          faces,       min_size,   max_yaw,   max_pitch,  min_sharpness, min_presence,
          max_upscale, max_padded, embedder,  references, person,        unique};
}

face::Options read_face_options(const Arguments& arguments) {
  return {.detectors = arguments.if_given(detector).value_or(std::vector<std::string>()),
          .landmarker = arguments.if_given(landmarker).value_or(""),
          .search = {.effort = arguments[search],
                     .min_score = arguments.if_given(min_score),
                     .min_face = arguments.if_given(min_face),
                     .rotations = arguments.given(rotations)},
          .filters = {.faces = arguments[faces],
                      .faces_named = arguments.given(faces),
                      .min_size = arguments.if_given(min_size),
                      .max_yaw = arguments.if_given(max_yaw),
                      .max_pitch = arguments.if_given(max_pitch),
                      .min_sharpness = arguments.if_given(min_sharpness),
                      .min_presence = arguments.if_given(min_presence),
                      .max_upscale = arguments.if_given(max_upscale),
                      .max_padded = arguments.if_given(max_padded)},
          .people = read_people(arguments)};
}

std::string face_models(const face::Options& options) {
  std::string names;
  for (const std::string& name : face::choose_detectors(options.detectors, options.search))
    names += models::fingerprint(name, models::Role::detector) + " ";
  if (options.people.need_embeddings())
    names += models::fingerprint(options.people.embedder, models::Role::embedder) + " ";
  if (!options.people.references.empty()) names += fingerprint_of_references(options.people.references) + " ";
  return names +
         models::fingerprint(face::choose_landmarker(options.landmarker, 0), models::Role::landmarker);
}

}  // namespace facemill::steps
