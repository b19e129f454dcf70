// Finding faces with more than one opinion: detectors err differently.
#pragma once

#include <deque>
#include <functional>

#include "vision/detect/evidence.h"
#include "vision/detect/sweeps.h"
#include "vision/face/landmarker.h"

namespace facemill::face {

struct DoubtfulFace {
  Face face;
  Evidence evidence;
};

/// What the first stage of a thorough search makes of a scene.
struct FirstStage {
  std::vector<Face> sure;
  std::vector<DoubtfulFace> doubtful;  ///< `FaceFinder::weights` then decide on these.
  std::vector<Face> of_normal_search;
};

class FaceFinder {
 public:
  /// Gives a mesh, whose belief in a face is the second opinion where there is only one detector. It may give
  /// null.
  using Mesh = std::function<Landmarker*()>;

  /// The first of the `detectors` sets the scale of the scores.
  FaceFinder(Backend& backend, const std::vector<std::string>& detectors, Mesh mesh,
             const Cascade& cascade = {});

  const models::Manifest& first() const { return detectors_.front().manifest(); }

  /// Returns the names of all the detectors, with commas between them.
  std::string names() const;

  /// Gives pixels to the pictures of these scenes, which have had only smaller copies. It may fail for some.
  using LoadPictures = std::function<void(std::span<Scene* const>)>;

  /// Replaces each scene's faces with those found, largest first and numbered from 0.
  void find(std::span<Scene> scenes, const Search& search, const LoadPictures& load = {});
  /// Searches the frames of a clip between thorough searches. It is a normal search at half the threshold.
  void glance(std::span<Scene> scenes, const Search& search);

  /// Also gives the scenes halved copies of their pictures.
  std::vector<FirstStage> run_first_stage(std::span<Scene> scenes, const Search& search);
  const std::deque<Detector>& detectors() const { return detectors_; }
  const EvidenceWeights& weights() const {
    return detectors_.size() == 1 ? with_one_detector : with_two_detectors;
  }

 private:
  /// Brings another detector's score to the scale of the first's.
  float rescaled(float score, const Detector& other) const;
  void search_once(std::span<Scene> scenes, const Search& search);
  void look_round_small_faces(std::span<Scene> scenes, const Search& search, const LoadPictures& load);
  void search_thoroughly(std::span<Scene> scenes, const Search& search);
  std::vector<Face> weigh(FirstStage stage) const;
  /// Takes the scenes' faces, and adds what a close-up and the mesh say of each.
  std::vector<std::vector<DoubtfulFace>> gather_evidence(std::span<Scene> doubtful);

  Backend& backend_;
  std::deque<Detector> detectors_;
  Mesh mesh_;
  Cascade cascade_;
};

}  // namespace facemill::face
