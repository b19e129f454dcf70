#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/runtime/network.h"
#include "vision/face/options.h"
#include "vision/face/scene.h"
#include "vision/models/catalog.h"

namespace facemill::face {

/// Returns `name`, or if that is empty yunet, or blazeface if only that is installed.
std::string choose_detector(const std::string& name);
std::shared_ptr<const models::Model> load_detector(const std::string& name);

class Detector {
 public:
  Detector(Backend& backend, std::shared_ptr<const models::Model> model);

  const models::Manifest& manifest() const { return model_->manifest; }

  /// Replaces each scene's faces with those found, largest first and numbered from 0.
  void detect(std::span<Scene> scenes, const Search& search);

  /// Returns the best score of each face of each scene in an upright close-up, where it has a handy size. The
  /// close-up is turned by a whole number of steps, and `steps` of them make a circle.
  std::vector<float> look_closer(std::span<const Scene> scenes, int steps = 4);

 private:
  Backend& backend_;
  std::shared_ptr<const models::Model> model_;
  Network network_;
};

}  // namespace facemill::face
