// How any step gets the faces and masks that it needs.
#pragma once

#include <memory>
#include <string>

#include "pipeline/step/step.h"
#include "steps/options/arguments.h"
#include "vision/face/options.h"
#include "vision/segment/classes.h"
#include "vision/segment/segmenter.h"
#include "vision/tracking/tracker.h"

namespace facemill::face {
class FaceFinder;
class Landmarker;
}  // namespace facemill::face

namespace facemill::people {
class Embedder;
struct Gallery;
}  // namespace facemill::people

namespace facemill::steps {

/// Throws UsageError.
face::Options read_face_options(const Arguments& arguments);
/// For `StepPlan::models`.
std::string face_models(const face::Options& options);

/// The least that a step must know of each face.
enum class Needs : std::uint8_t {
  box,
  five_points,  ///< Landmarks of a scheme that `face::five_points` reads; a detector's are too rough.
  contours,     ///< 68, 468 or 478 landmarks.
};

/// One worker's face networks, each started when it is first needed.
class FaceTools {
 public:
  /// The worker's one set. A chain has one `options`.
  static FaceTools& of(pipeline::Workbench& workbench, const face::Options& options);

  FaceTools(pipeline::Workbench& workbench, face::Options options);
  ~FaceTools();

  const face::Options& options() const { return options_; }

  /// Detects where a record has no `faces`, fits landmarks where they fall short, and applies the filters.
  /// Afterwards every record has `faces`, perhaps empty, or has been rejected: check `record.failed()`.
  void ensure(pipeline::Items items, Needs needs);

  /// The same, but detects afresh.
  void detect(pipeline::Items items);
  /// The same, but fits landmarks afresh.
  void fit_landmarks(pipeline::Items items, int points);

  /// Gives a pose and a sharpness to each face that lacks one. Requires records with `faces`.
  void measure_quality(pipeline::Items items) {
    measure_missing(items, {.max_yaw = 180, .min_sharpness = 0});
  }

  /// Gives an embedding to each face that lacks one. Requires records with `faces`.
  void embed(pipeline::Items items);
  people::Embedder& embedder();
  /// Requires that the options name reference photos.
  const people::Gallery& gallery();

  /// Searches any pictures, as the options say, and changes no record.
  void search(std::span<face::Scene> scenes, bool with_warnings = true);

  /// As `pipeline::FrameAnalyst::find`.
  std::vector<tracking::Findings> search_frames(pipeline::Items items, bool key);

  /// `model` is a name or a manifest's path, such as `face::default_segmenter` gives. It fits the mesh itself
  /// where it needs one that a scene's face lacks.
  face::Segmenter& segmenter(const std::string& model);

 private:
  struct Networks;

  /// The one that the options name if it can give so many points, and else the built-in one that can.
  face::Landmarker& landmarker(int points);
  face::Landmarker& start_landmarker(const std::string& name);
  face::FaceFinder& finder();
  void find_missing(pipeline::Items items);
  /// Names, signs and keeps faces as `face::People` asks, once in a chain.
  void identify(pipeline::Items items);
  /// Applies the filters on pose and sharpness, measuring those where they are missing.
  void judge(pipeline::Items items);
  void measure_missing(pipeline::Items items, const face::Filters& filters);

  pipeline::Workbench& workbench_;
  Backend& backend_;
  face::Options options_;
  std::unique_ptr<Networks> networks_;
};

/// A view as segmenters take it: with its own face, or else with all of the record's.
face::Scene scene_of(const Record& record, const pipeline::View& view);

}  // namespace facemill::steps
