// Runs a detector's sweeps over a batch of scenes, in the rounds that cascade.h decides on.
#pragma once

#include "vision/detect/cascade.h"
#include "vision/detect/detector.h"

namespace facemill::face {

/// Gives each scene copies of its picture at a half, a quarter and so on.
void add_halves(Backend& backend, std::span<Scene> scenes);

/// What a thorough search's first detector has to say of a scene.
struct FirstOpinion {
  std::vector<Face> faces;
  std::vector<Face> of_normal_search;
  bool cascades = false;
};

std::vector<FirstOpinion> sweep_thoroughly(Detector& detector, std::span<const Scene> scenes,
                                           const Search& search, const Cascade& cascade);

/// Replaces each scene's faces with a further detector's. It searches upright and at half size, and then as a
/// normal search would round the small findings of both detectors.
void sweep_again(Detector& detector, std::span<Scene> scenes, const Search& search,
                 std::span<const FirstOpinion> first, const Cascade& cascade);

/// Returns the faces that each scene's sweeps show.
std::vector<std::vector<Face>> run_sweeps(Detector& detector, std::span<const Scene> scenes,
                                          const Search& search, std::span<const std::vector<Sweep>> sweeps);

/// Returns the faces with their boxes in the pixels of the scene's picture.
std::vector<Face> in_pixels_of(const Scene& scene, std::vector<Face> faces);

}  // namespace facemill::face
