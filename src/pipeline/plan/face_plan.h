// The face options, with every choice of a model made.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "pipeline/step/face_needs.h"
#include "vision/face/options.h"
#include "vision/models/manifest.h"

namespace facemill::pipeline {

/// The names of the built-in models whose weights are there. Defaults choose among them.
using Installed = std::set<std::string>;

Installed installed_models();

struct FacePlan {
  FacePlan() = default;
  FacePlan(face::Options given, Installed models);

  face::Options options;
  Installed installed;  ///< Only the planning of steps may ask it.

  std::vector<std::string> detectors;  ///< The first sets the scale of the scores.
  bool has_detector = false;           ///< Whether the first has its weights.
  bool detector_stands_in = false;     ///< Whether a weaker one takes the default's place.
  bool refuses_stand_in = false;       ///< Whether the run stops rather than rely on that one.

  // These models improve a result where they are installed. Each name is empty where they are not.
  std::string second_opinion;  ///< A landmarker that confirms a lone detector's faces.
  std::string turn_scorer;     ///< A detector that tells which way up a face is.
  std::string hair;            ///< It adds hair to the parts that a mesh gives.
  bool parts_have_irises = false;

  /// The largest scale at which any of the detectors searches such a photo.
  float finest_scale(Size photo) const;

  /// The landmarker that the options name, or else the default one for so many points.
  std::string landmarker(int points) const;
  std::string default_landmarker(int points) const;
  /// The plan for reference photos, which the run's own search and filters are not meant for.
  FacePlan for_references() const;

 private:
  bool has_newer_mesh_ = false;
  std::vector<models::Manifest> detector_manifests_;
};

/// What the face stage does at one place in a run.
struct FaceWork : FaceNeeds {
  bool filters = true;      ///< It drops the faces that the options rule out.
  bool identifies = false;  ///< It sees to who the faces are, which is done once for each set of them.
  /// The faces have been fitted, named and spared for whole tracks already, and that is kept.
  bool is_tracked = false;
};

}  // namespace facemill::pipeline
