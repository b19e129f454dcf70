#include "pipeline/plan/face_plan.h"

#include <utility>

#include "vision/detect/tiles.h"
#include "vision/face/mesh.h"
#include "vision/models/catalog.h"

namespace facemill::pipeline {

Installed installed_models() {
  Installed installed;
  for (const models::Manifest& manifest : models::built_in_manifests()) {
    if (manifest.has_weights() && models::find_weights(manifest)) installed.insert(manifest.name);
  }
  return installed;
}

FacePlan::FacePlan(face::Options given, Installed models)
    : options(std::move(given)),
      installed(std::move(models)),
      detectors(options.detectors),
      has_newer_mesh_(installed.contains("facemesh-v2")) {
  const auto if_installed = [&](const std::string& name) { return installed.contains(name) ? name : ""; };
  detector_stands_in = detectors.empty() && !installed.contains("yunet") && installed.contains("blazeface");
  if (detectors.empty()) detectors = {detector_stands_in ? "blazeface" : "yunet"};
  has_detector = models::is_installed(detectors.front());
  // Detectors err differently, so a thorough search asks two.
  const std::string second = detectors.front() == "centerface" ? "yunet" : "centerface";
  if (options.search.thorough() && detectors.size() == 1 && installed.contains(second))
    detectors.push_back(second);
  for (const std::string& name : detectors) detector_manifests_.push_back(models::find_manifest(name));
  // The older mesh costs a fifth of the newer, and says as much about whether it was shown a face.
  second_opinion = if_installed("facemesh");
  // It is never the chosen detector, so that `detect | landmarks` gives what `detect + landmarks` does.
  turn_scorer = if_installed("yunet");
  hair = if_installed("hair");
  // A mesh with irises follows lips and eyes much more closely.
  parts_have_irises =
      options.landmarker.empty() && installed.contains(default_landmarker(face::mesh_points_with_irises));
}

float FacePlan::finest_scale(Size photo) const {
  float finest = 0;
  for (const models::Manifest& detector : detector_manifests_)
    finest = std::max(finest, face::finest_scale(photo, detector, options.search));
  return finest;
}

std::string FacePlan::landmarker(int points) const {
  return options.landmarker.empty() ? default_landmarker(points) : options.landmarker;
}

std::string FacePlan::default_landmarker(int points) const {
  if (has_newer_mesh_) return "facemesh-v2";
  return points == face::mesh_points_with_irises ? "facemesh-iris" : "facemesh";
}

FacePlan FacePlan::for_references() const {
  return {{.detectors = options.detectors,
           .landmarker = options.landmarker,
           .people = {.embedder = options.people.embedder}},
          installed};
}

}  // namespace facemill::pipeline
