// The steps whose work is all done by the face stage: detect and landmarks.
#include <fmt/format.h>

#include "steps/registry.h"
#include "vision/face/landmarker.h"

namespace facemill::steps {
namespace {

const auto points_option =
    option::integer({"--points", "5|68|468|478", "How many points to give", "68"}, 5, 478);

pipeline::StepPlan plan_detect(const Arguments& /*arguments*/, const pipeline::FacePlan& /*faces*/) {
  return {.faces = pipeline::FaceNeeds{.fresh_boxes = true}};
}

pipeline::StepPlan plan_landmarks(const Arguments& arguments, const pipeline::FacePlan& faces) {
  const int points = arguments[points_option];
  const std::string model = faces.landmarker(points);
  const int own = models::find_manifest(model, models::Role::landmarker).output.points;
  const bool can_give = face::can_reduce(own, points);
  if (!can_give && arguments.given(points_option))
    arguments.refuse(points_option, fmt::format("a scheme that the {} points of {} can give", own, model));
  return {.faces = pipeline::FaceNeeds{.landmarks = can_give ? points : own}};
}

}  // namespace

StepType detect_step() {
  return {.usage = {.name = "detect",
                    .summary = "Find faces: boxes, scores and five key points",
                    .description =
                        "Faces are listed largest first. Any that a record brings along are replaced.\n"
                        "A normal search looks at up to 2 MP, and takes a small padded look for faces that "
                        "fill the frame. For small faces in large photos, give --min-face.",
                    .examples = {{"A record for each photo", "facemill detect samples/"},
                                 {"Small faces too, and photos that lie on their side",
                                  "facemill detect samples/ --min-face 16 --rotations"}}},
          .plan = plan_detect};
}

StepType landmarks_step() {
  return {
      .usage = {.name = "landmarks",
                .summary = "Fit dense points, and measure pose and quality",
                .description =
                    "It detects faces unless a record has them. 68 points follow iBUG's scheme. 468 are "
                    "Google's face mesh and 478 add the irises; both have depth. A landmarker with "
                    "another scheme gives its own points.",
                .options = {points_option},
                .examples = {{"68 points for each face", "facemill landmarks samples/"},
                             {"The mesh of faces that are sharp and look ahead",
                              "facemill landmarks samples/ --points 468 --max-yaw 20 --min-sharpness 0.3"}}},
      .plan = plan_landmarks};
}

}  // namespace facemill::steps
