// The steps that only add to records: detect and landmarks.
#include <fmt/format.h>

#include "pipeline/faces/face_tools.h"
#include "steps/registry.h"
#include "vision/face/landmarker.h"

namespace facemill::steps {
namespace {

const auto points_option =
    option::integer({"--points", "5|68|468|478", "How many points to give", "68"}, 5, 478);

/// Detects afresh, or with `points` fits so many landmarks afresh.
class FindFaces : public pipeline::Step {
 public:
  FindFaces(FaceTools& tools, std::optional<int> points) : tools_(tools), points_(points) {}

  void run(pipeline::Items items) override {
    if (points_) {
      tools_.fit_landmarks(items, *points_);
    } else {
      tools_.detect(items);
    }
  }

 private:
  FaceTools& tools_;
  std::optional<int> points_;
};

pipeline::StepPlan plan_for(const face::Options& options, std::optional<int> points) {
  return {.uses_faces = true,
          .of_tracks = {.new_faces = !points,
                        .landmarks = points.has_value(),
                        .new_landmarks = points.value_or(0),
                        .is_all = !points && !options.filters.need_quality() && !options.people.unique},
          .models = face_models(options),
          .start = [=](pipeline::Workbench& workbench) {
            return std::make_unique<FindFaces>(FaceTools::of(workbench, options), points);
          }};
}

pipeline::StepPlan plan_detect(const Arguments& arguments) {
  return plan_for(read_face_options(arguments), {});
}

pipeline::StepPlan plan_landmarks(const Arguments& arguments) {
  const face::Options options = read_face_options(arguments);
  const int points = arguments[points_option];
  const std::string model = face::choose_landmarker(options.landmarker, points);
  const int own = models::find_manifest(model, models::Role::landmarker).output.points;
  if (face::can_reduce(own, points)) return plan_for(options, points);
  if (arguments.given(points_option))
    arguments.refuse(points_option, fmt::format("a scheme that the {} points of {} can give", own, model));
  return plan_for(options, own);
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
                .summary = "Fit dense points, and measure pose and sharpness",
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
