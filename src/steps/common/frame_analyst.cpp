#include "steps/common/frame_analyst.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numbers>
#include <optional>
#include <vector>

#include "core/boxes.h"
#include "pipeline/faces/face_tools.h"
#include "pipeline/faces/naming.h"
#include "vision/face/filters.h"

namespace facemill::steps {
namespace {

struct Settings {
  face::Options faces;
  pipeline::StepPlan::OfTracks wanted;
};

class Analyst final : public pipeline::FrameAnalyst {
 public:
  Analyst(pipeline::Workbench& workbench, const Settings& settings)
      : wanted_(settings.wanted), tools_(FaceTools::of(workbench, settings.faces)) {}

  std::vector<tracking::Findings> find(pipeline::Items items, bool key) override {
    return tools_.search_frames(items, key);
  }

  void fit(pipeline::Items items) override {
    for (pipeline::Item* item : items) item->record.identified = true;  // `name` does that, for fewer frames.
    wanted_.new_landmarks != 0 ? tools_.fit_landmarks(items, wanted_.new_landmarks)
                               : tools_.ensure(items, Needs::five_points);
  }

  void name(pipeline::Items items) override {
    for (pipeline::Item* item : items) item->record.identified = false;
    tools_.ensure(items, Needs::box);
    for (pipeline::Item* item : items) {
      if (!item->record.failed()) spare_faces(item->record, tools_.gallery(), wanted_.spared);
    }
  }

 private:
  pipeline::StepPlan::OfTracks wanted_;
  FaceTools& tools_;
};

/// Sharp, facing the camera, surely a face, and large enough to fill a crop.
std::optional<float> merit_of(const FaceRecord& face, const face::Filters& filters) {
  if (!face.score || face::objection_to(filters, face)) return {};
  constexpr float radians_a_degree = std::numbers::pi_v<float> / 180;
  const face::Pose pose = face.pose.value_or(face::Pose{});
  const float frontal =
      std::max(0.F, std::cos(pose.yaw * radians_a_degree) * std::cos(pose.pitch * radians_a_degree));
  return *face.score * face.presence.value_or(1) * face.sharpness.value_or(1) * frontal * frontal *
         std::sqrt(std::min(longer_side(face.box), 512.F));
}

}  // namespace

pipeline::Analysis plan_analysis(const face::Options& options, std::span<const pipeline::Link> chain,
                                 bool ranks) {
  Settings settings{options};
  settings.faces.filters = {};
  settings.faces.people = {options.people.embedder, options.people.references};
  pipeline::StepPlan::OfTracks& wanted = settings.wanted;
  for (const pipeline::Link& link : chain) {
    const pipeline::StepPlan::OfTracks& own = link.plan.of_tracks;
    wanted.landmarks |= own.landmarks;
    wanted.new_landmarks = std::max(wanted.new_landmarks, own.new_landmarks);
    wanted.spared.insert(wanted.spared.end(), own.spared.begin(), own.spared.end());
  }
  return {.fits = ranks || wanted.landmarks,
          .names = !options.people.references.empty(),
          .merit = [filters = options.filters](const FaceRecord& face) { return merit_of(face, filters); },
          .start =
              [settings](pipeline::Workbench& workbench) {
                return std::make_unique<Analyst>(workbench, settings);
              }};
}

}  // namespace facemill::steps
