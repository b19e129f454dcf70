#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/runtime/network.h"
#include "vision/detect/merge.h"
#include "vision/detect/tiles.h"
#include "vision/face/options.h"
#include "vision/face/scene.h"
#include "vision/models/catalog.h"

namespace facemill::face {

/// Returns `name`, or if that is empty yunet, or blazeface if only that is installed.
std::string choose_detector(const std::string& name);
std::shared_ptr<const models::Model> load_detector(const std::string& name);

/// Returns the search with its sizes in the pixels of the scene's picture, and not of its photo.
Search in_pixels_of(const Scene& scene, Search search);

class Detector {
 public:
  Detector(Backend& backend, std::shared_ptr<const models::Model> model);

  const models::Manifest& manifest() const { return model_->manifest; }

  /// Replaces each scene's faces with those found, largest first and numbered from 0.
  void detect(std::span<Scene> scenes, const Search& search);

  /// Returns what each list of tiles shows, in the photo's coordinates. Each scene has equally many lists,
  /// which follow one another.
  std::vector<std::vector<Detection>> run(std::span<const Scene> scenes,
                                          std::span<const std::vector<Tile>> lists);
  /// How many pixels the network has been given.
  Index pixels_searched() const { return pixels_searched_; }

  /// Returns the best score of each face of each scene in an upright close-up, where it has a handy size. The
  /// close-up is turned by a whole number of steps, and `steps` of them make a circle.
  std::vector<float> look_closer(std::span<const Scene> scenes, int steps = 4);

 private:
  Backend& backend_;
  std::shared_ptr<const models::Model> model_;
  Network network_;
  Index pixels_searched_ = 0;
};

}  // namespace facemill::face
