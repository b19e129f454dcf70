#include "pipeline/faces/face_tools.h"

#include <fmt/format.h>

#include <map>
#include <mutex>
#include <utility>

#include "core/cure.h"
#include "core/error.h"
#include "core/system/messages.h"
#include "pipeline/faces/references.h"
#include "pipeline/plan/plan.h"
#include "vision/detect/finder.h"
#include "vision/detect/tiles.h"
#include "vision/face/landmarker.h"
#include "vision/face/mesh.h"
#include "vision/people/embedder.h"
#include "vision/segment/mesh_parts.h"

namespace facemill::pipeline {
namespace {

void warn_of_small_faces(Size photo, const models::Manifest& detector, const face::Search& search) {
  if (!face::is_shrunk(photo, detector, search)) return;
  notice(with_cure("some photos are too large to search whole, so their smallest faces may be missed",
                   Cure::look_for_small_faces));
}

void warn_of_stand_in(const face::Search& search) {
  const std::string_view cure = "; `facemill models fetch yunet` gets it";
  if (!search.thorough()) {
    notice(fmt::format("yunet is not installed, so blazeface stands in and finds fewer small faces{}", cure));
    return;
  }
  // Whoever asks for every face must hear of this, even in a quiet run.
  static std::once_flag once;
  std::call_once(once, [&] {
    say(
        fmt::format("warning: yunet is not installed, and the weaker blazeface misses many small faces: "
                    "check the results{}",
                    cure));
  });
}

}  // namespace

struct FaceTools::Networks {
  std::optional<face::FaceFinder> finder;
  std::optional<face::Detector> turn_scorer;
  std::optional<people::Embedder> embedder;
  std::map<std::string, face::Landmarker> landmarkers;
  std::map<std::string, std::unique_ptr<face::Segmenter>> segmenters;
};

std::vector<std::string> face_models(const FacePlan& plan) {
  const face::People& people = plan.options.people;
  std::vector<std::string> all;
  for (const std::string& name : plan.detectors)
    all.push_back(models::fingerprint(name, models::Role::detector));
  if (people.need_embeddings()) all.push_back(models::fingerprint(people.embedder, models::Role::embedder));
  if (!people.references.empty()) all.push_back(fingerprint_of_references(people.references));
  all.push_back(models::fingerprint(plan.landmarker(0), models::Role::landmarker));
  return all;
}

void preload_face_models(const Plan& plan) try {
  if (!plan.tracks.search) return;
  for (const std::string& name : plan.faces.detectors) face::load_detector(name);
  if (plan.tracks.fit)
    models::load_model(plan.faces.landmarker(plan.tracks.fit->landmarks), models::Role::landmarker);
} catch (const std::runtime_error&) {
  return;
}

FaceTools::FaceTools(Workbench& workbench, FacePlan plan)
    : workbench_(workbench), plan_(std::move(plan)), networks_(std::make_unique<Networks>()) {}

FaceTools::~FaceTools() = default;

void FaceTools::refuse_stand_in() const {
  if (!plan_.refuses_stand_in) return;
  throw ModelError(with_cure("yunet is not installed, and blazeface would leave many faces visible",
                             Cure::accept_stand_in));
}

void FaceTools::note_search(Record& record) {
  record.detector = finder().names();
  record.search = plan_.options.search.thorough() ? "thorough" : "normal";
}

face::FaceFinder& FaceTools::finder() {
  refuse_stand_in();
  std::optional<face::FaceFinder>& slot = networks_->finder;
  return slot ? *slot : slot.emplace(backend(), plan_.detectors, [this] {
    return plan_.second_opinion.empty() ? nullptr : &start_landmarker(plan_.second_opinion);
  });
}

void FaceTools::search(std::span<face::Scene> scenes, bool with_warnings,
                       const face::FaceFinder::LoadPictures& load_pictures) {
  const face::Search& search = plan_.options.search;
  finder().find(scenes, search, load_pictures);
  if (!with_warnings) return;
  if (plan_.detector_stands_in) warn_of_stand_in(search);
  for (const face::Scene& scene : scenes)
    warn_of_small_faces(scene.picture.pixels.size, finder().first(), search);
}

face::Landmarker& FaceTools::start_landmarker(const std::string& name) {
  const auto score_turns = [this](std::span<const face::Scene> scenes) {
    std::optional<face::Detector>& scorer = networks_->turn_scorer;
    if (!scorer && !plan_.turn_scorer.empty())
      scorer.emplace(backend(), face::load_detector(plan_.turn_scorer));
    return scorer ? scorer->look_closer(scenes, 8) : std::vector<float>();
  };
  return networks_->landmarkers
      .try_emplace(name, backend(), models::load_model(name, models::Role::landmarker), score_turns)
      .first->second;
}

face::Landmarker& FaceTools::landmarker(int points) {
  face::Landmarker& chosen = start_landmarker(plan_.landmarker(points));
  return face::can_reduce(chosen.manifest().output.points, points)
             ? chosen
             : start_landmarker(plan_.default_landmarker(points));
}

people::Embedder& FaceTools::embedder() {
  std::optional<people::Embedder>& slot = networks_->embedder;
  return slot ? *slot
              : slot.emplace(backend(),
                             models::load_model(plan_.options.people.embedder, models::Role::embedder));
}

const people::Gallery& FaceTools::gallery() { return load_gallery(workbench_, plan_); }

face::Segmenter& FaceTools::segmenter(const std::string& model) {
  std::unique_ptr<face::Segmenter>& slot = networks_->segmenters[model];
  if (slot) return *slot;
  auto loaded = models::load_model(model, models::Role::segmenter);
  if (loaded->manifest.has_weights()) {
    slot = std::make_unique<face::NetworkSegmenter>(backend(), std::move(loaded));
  } else {
    if (plan_.hair.empty())
      notice("parts will show no hair until `facemill models fetch hair` has got that model");
    slot = std::make_unique<face::MeshParts>(
        backend(), landmarker(plan_.parts_have_irises ? face::mesh_points_with_irises : face::mesh_points),
        plan_.hair.empty() ? nullptr : models::load_model(plan_.hair, models::Role::segmenter));
  }
  return *slot;
}

void FaceTools::report(Stats& stats) const {
  if (networks_->finder) stats.meet(Subject::search);
  if (networks_->landmarkers.contains(plan_.options.landmarker)) stats.meet(Subject::landmarks);
  if (networks_->embedder) stats.meet(Subject::embeddings);
}

face::Scene scene_of(const Record& record, const View& view) {
  face::Scene scene{view.picture, view.from_source};
  if (!record.faces) return scene;
  for (const FaceRecord& face : *record.faces) {
    if (!view.face || *view.face == face.id) scene.faces.push_back(face);
  }
  return scene;
}

}  // namespace facemill::pipeline
