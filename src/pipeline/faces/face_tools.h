#pragma once

#include <memory>
#include <string>

#include "pipeline/plan/face_plan.h"
#include "pipeline/step/stats.h"
#include "pipeline/step/step.h"
#include "vision/segment/classes.h"
#include "vision/segment/segmenter.h"

namespace facemill::face {
class FaceFinder;
class Landmarker;
}  // namespace facemill::face

namespace facemill::people {
class Embedder;
struct Gallery;
}  // namespace facemill::people

namespace facemill::pipeline {

struct Plan;

/// The fingerprints of the detectors, of the embedder and the references if they are used, and of the
/// landmarker.
std::vector<std::string> face_models(const FacePlan& plan);

/// Reads the networks that the plan is sure to need, so that the workers find them ready. They report any
/// fault.
void preload_face_models(const Plan& plan);

/// One worker's face networks, each started when it is first needed. Its steps get it from `Workbench::made`.
class FaceTools {
 public:
  FaceTools(Workbench& workbench, FacePlan plan);
  ~FaceTools();

  const FacePlan& plan() const { return plan_; }
  Backend& backend() const { return workbench_.backend(); }

  /// Throws ModelError if the default detector is missing, and the plan does not put up with its stand-in.
  void refuse_stand_in() const;
  face::FaceFinder& finder();
  /// Searches any pictures, as the options say, and changes no record.
  void search(std::span<face::Scene> scenes, bool with_warnings = true,
              const std::function<void(std::span<face::Scene* const>)>& load_pictures = {});
  /// Sets the record's `detector` and `search`.
  void note_search(Record& record);
  void load_sources(Items items) const { workbench_.load_sources(items); }
  /// Gives the planned landmarker if it can give so many points, and else the built-in one that can.
  face::Landmarker& landmarker(int points);
  people::Embedder& embedder();
  /// Requires that the options name reference photos.
  const people::Gallery& gallery();
  /// `model` is a name or a manifest's path. The segmenter fits a mesh itself, where it needs one that a
  /// scene's face lacks.
  face::Segmenter& segmenter(const std::string& model);

  /// Notes which of the networks have been needed so far.
  void report(Stats& stats) const;

 private:
  struct Networks;

  face::Landmarker& start_landmarker(const std::string& name);

  Workbench& workbench_;
  FacePlan plan_;
  std::unique_ptr<Networks> networks_;
};

/// A view as segmenters take it: with its own face, or else with all of the record's.
face::Scene scene_of(const Record& record, const View& view);

}  // namespace facemill::pipeline
