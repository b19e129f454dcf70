#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/runtime/network.h"
#include "vision/face/scene.h"
#include "vision/models/catalog.h"

namespace facemill::face {

/// Whether `wanted` points can be had from `points`: the mesh gives 68, and those give 5.
bool can_reduce(std::size_t points, std::size_t wanted);

class Landmarker {
 public:
  /// A detector's score for each face of each scene, seen at the angle of its key points, to within an eighth
  /// of a turn. That costs a tenth of a fit. It may give none.
  using Scorer = std::function<std::vector<float>(std::span<const Scene>)>;

  Landmarker(Backend& backend, std::shared_ptr<const models::Model> model, Scorer scorer = {});

  const models::Manifest& manifest() const { return model_->manifest; }

  /// Gives every face `points` landmarks, which `can_reduce` must allow, and a pose if the model is a mesh.
  /// Key points stay unless the face proves to lie another way up; a face without any gets them from the
  /// landmarks.
  void fit(std::span<Scene> scenes, int points);

  /// For each face of each scene, in order: the logit of its presence, from one look. Requires a model that
  /// tells.
  std::vector<float> believe(std::span<Scene> scenes);

 private:
  struct Subject {
    const Scene* scene = nullptr;
    Face* face = nullptr;
    Face guess;  ///< Where to look.
    std::vector<Landmark> points;
    float belief = 0;              ///< The logit of the presence, at the last look.
    Subject* rival = nullptr;      ///< Of a try at another turn.
    std::optional<float> seen_at;  ///< Another angle, in radians, at which the detector is much surer of it.
    bool turned = false;
    float doubt = 1;  ///< How much the next look counts against the points so far.
  };

  void fit_round(std::vector<Subject> subjects, int points);
  /// Looks until the fits stand still.
  void settle(std::vector<Subject*> open);
  /// Fits each doubtful face again at each eighth of a turn, and takes a fit that is clearly better.
  void try_other_turns(std::span<Subject> subjects);
  /// Drops the tries that the scorer likes clearly less than the guess that they are to replace.
  void drop_unlikely(std::vector<Subject>& tries) const;
  void look_at(std::span<Subject* const> subjects);

  Backend& backend_;
  std::shared_ptr<const models::Model> model_;
  Network network_;
  Scorer scorer_;
};

}  // namespace facemill::face
