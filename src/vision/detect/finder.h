// Finding faces with more than one opinion: detectors err differently.
#pragma once

#include <deque>
#include <functional>

#include "vision/detect/detector.h"
#include "vision/detect/evidence.h"
#include "vision/face/landmarker.h"

namespace facemill::face {

/// Returns the named detectors, or the default one, and any second opinion that the search adds to them.
std::vector<std::string> choose_detectors(const std::vector<std::string>& names, const Search& search);

struct DoubtfulFace {
  Face face;
  Evidence evidence;
};

class FaceFinder {
 public:
  /// Gives a mesh, whose belief in a face is the second opinion where there is only one detector. It may give
  /// null.
  using Mesh = std::function<Landmarker*()>;

  /// The first of the `detectors` sets the scale of the scores.
  FaceFinder(Backend& backend, const std::vector<std::string>& detectors, Mesh mesh);

  const models::Manifest& first() const { return detectors_.front().manifest(); }

  /// Returns the names of all the detectors, with commas between them.
  std::string names() const;

  /// Replaces each scene's faces with those found, largest first and numbered from 0.
  void find(std::span<Scene> scenes, const Search& search);
  /// Searches the frames of a clip between thorough searches. It is a normal search at half the threshold.
  void glance(std::span<Scene> scenes, const Search& search);

  /// Runs the first stage of a thorough search. It leaves the sure faces in each scene, and returns the
  /// others, which `weights` then decide on.
  std::vector<std::vector<DoubtfulFace>> find_sure_and_doubtful(std::span<Scene> scenes,
                                                                const Search& search);
  const EvidenceWeights& weights() const {
    return detectors_.size() == 1 ? with_one_detector : with_two_detectors;
  }

 private:
  /// Brings another detector's score to the scale of the first's.
  float rescaled(float score, const Detector& other) const;
  void fuse(std::span<Scene> scenes, const Search& search);
  void search_thoroughly(std::span<Scene> scenes, const Search& search);
  void find_and_weigh(std::span<Scene> scenes, const Search& search);
  /// Takes the scenes' faces, and adds what a close-up and the mesh say of each.
  std::vector<std::vector<DoubtfulFace>> gather_evidence(std::span<Scene> doubtful);

  Backend& backend_;
  std::deque<Detector> detectors_;
  Mesh mesh_;
};

}  // namespace facemill::face
