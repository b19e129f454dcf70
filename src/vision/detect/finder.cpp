#include "vision/detect/finder.h"

#include <algorithm>
#include <set>

#include "core/boxes.h"
#include "vision/detect/merge.h"
#include "vision/detect/renditions.h"
#include "vision/face/same_face.h"

namespace facemill::face {

namespace {

/// A face is turned if its eyes slope by more than this, in radians: about half of a quarter turn.
constexpr float upright_angle = 0.8F;

bool is_turned(const Face& face) { return std::fabs(eye_angle(face)) > upright_angle; }

/// Raises a score to the power that takes one threshold to the other, so that 0 and 1 stay as they are.
float on_scale(float score, float from_threshold, float to_threshold) {
  const auto logarithm = [](float threshold) { return std::log(std::clamp(threshold, 0.01F, 0.99F)); };
  return std::pow(score, logarithm(to_threshold) / logarithm(from_threshold));
}

/// Returns the one of the first `count` faces that `box` overlaps most, or null if none is the same face.
Face* partner_of(const Box& box, std::vector<Face>& faces, std::size_t count) {
  Face* best = nullptr;
  float most = same_face_overlap;
  for (Face& face : std::span(faces).first(count)) {
    const float overlap = overlap_of(box, face.box);
    if (overlap > most) best = &face;
    most = std::max(most, overlap);
  }
  return best;
}

/// Sums the scores of faces that both lists have, and averages their boxes by those scores.
void add_opinion(std::vector<Face>& faces, std::vector<Face> others) {
  std::stable_sort(others.begin(), others.end(),
                   [](const Face& a, const Face& b) { return a.score > b.score; });
  std::set<const Face*> paired;
  const std::size_t known = faces.size();
  faces.reserve(known + others.size());
  for (Face& other : others) {
    Face* const face = partner_of(other.box, faces, known);
    if (face == nullptr) faces.push_back(other);
    if (face == nullptr || !paired.insert(face).second) continue;
    const float share = *other.score / (*face->score + *other.score);
    const Box& box = face->box;
    face->box = {std::lerp(box.x, other.box.x, share), std::lerp(box.y, other.box.y, share),
                 std::lerp(box.width, other.box.width, share),
                 std::lerp(box.height, other.box.height, share)};
    if (points_are_astray(*face)) face->keypoints = other.keypoints;
    *face->score += *other.score;
  }
}

/// Adds those of `more` that `faces` lack.
void add_new(std::vector<Face>& faces, const std::vector<Face>& more) {
  const std::size_t known = faces.size();
  for (const Face& face : more) {
    const auto hides_it = [&](const Face& other) { return is_redundant(face.box, other.box); };
    if (std::none_of(faces.begin(), faces.begin() + static_cast<std::ptrdiff_t>(known), hides_it))
      faces.push_back(face);
  }
}

/// Makes sure that the box of each of `sure` lies in one of the faces'.
void include(std::vector<Face>& faces, const std::vector<Face>& sure) {
  const std::size_t known = faces.size();
  for (const Face& face : sure) {
    if (Face* const same = partner_of(face.box, faces, known)) {
      same->box = union_of(same->box, face.box);
      same->score = std::max(same->score, face.score);
    } else {
      faces.push_back(face);
    }
  }
}

/// Returns each face that lies across a panorama's left edge twice, once at either end.
std::vector<Face> at_both_ends(const std::vector<Face>& found, const Scene& panorama) {
  const Affine round_trip = panorama.from_source.inverse() *
                            Affine::translation({static_cast<float>(panorama.picture.pixels.size.width), 0}) *
                            panorama.from_source;
  std::vector<Face> faces;
  for (Face face : found) {
    const Box box = bounds_of(corners_of(face.box, panorama.from_source));
    if (box.x > -1 || box.x + box.width < 0) continue;
    faces.push_back(face);
    face.box = bounds_of(corners_of(face.box, round_trip));
    for (Point& point : face.keypoints) point = round_trip(point);
    faces.push_back(face);
  }
  return faces;
}

}  // namespace

FaceFinder::FaceFinder(Backend& backend, const std::vector<std::string>& detectors, Mesh mesh,
                       const Cascade& cascade)
    : backend_(backend), mesh_(std::move(mesh)), cascade_(cascade) {
  for (const std::string& name : detectors) detectors_.emplace_back(backend, load_detector(name));
}

std::string FaceFinder::names() const {
  std::string all;
  for (const Detector& detector : detectors_)
    all.append(all.empty() ? "" : ",").append(detector.manifest().name);
  return all;
}

void FaceFinder::find(std::span<Scene> scenes, const Search& search, const LoadPictures& load) {
  if (search.thorough()) return search_thoroughly(scenes, search);
  search_once(scenes, search);
  look_round_small_faces(scenes, search, load);
}

void FaceFinder::glance(std::span<Scene> scenes, const Search& search) {
  Search quick = search;
  quick.effort = Effort::normal;
  quick.min_score = search.min_score.value_or(first().output.min_score) / 2;
  search.thorough() ? detectors_.front().detect(scenes, quick) : search_once(scenes, quick);
}

float FaceFinder::rescaled(float score, const Detector& other) const {
  return on_scale(score, other.manifest().output.min_score, first().output.min_score);
}

void FaceFinder::search_once(std::span<Scene> scenes, const Search& search) {
  if (detectors_.size() == 1) return detectors_.front().detect(scenes, search);
  const auto count = static_cast<float>(detectors_.size());
  const float threshold = search.min_score.value_or(first().output.min_score);
  std::vector<Scene> seen(scenes.begin(), scenes.end());
  for (Scene& scene : scenes) scene.faces.clear();
  for (Detector& detector : detectors_) {
    // A face that one detector doubts may still be kept for the others' scores.
    Search wide = search;
    wide.min_score = std::min(threshold, detector.manifest().output.thorough_min_score);
    detector.detect(seen, wide);
    for (std::size_t i = 0; i < scenes.size(); ++i) {
      for (Face& face : seen[i].faces) face.score = rescaled(*face.score, detector) / count;
      add_opinion(scenes[i].faces, std::move(seen[i].faces));
    }
  }
  for (Scene& scene : scenes) {
    std::erase_if(scene.faces, [&](const Face& face) { return *face.score < threshold; });
    put_in_order(scene.faces);
  }
}

void FaceFinder::look_round_small_faces(std::span<Scene> scenes, const Search& search,
                                        const LoadPictures& load) {
  std::vector<std::vector<Sweep>> sweeps;
  std::vector<Scene*> lacking;
  for (Scene& scene : scenes) {
    sweeps.push_back(
        closer_sweeps(scene.picture.pixels.size, first(), search, in_pixels_of(scene, scene.faces)));
    if (!sweeps.back().empty() && scene.picture.pixels.data == nullptr) lacking.push_back(&scene);
  }
  if (!lacking.empty()) load(lacking);
  auto scene = scenes.begin();
  for (const std::vector<Face>& closer : run_sweeps(detectors_.front(), scenes, search, sweeps)) {
    add_new(scene->faces, closer);
    put_in_order(scene++->faces);
  }
}

void FaceFinder::search_thoroughly(std::span<Scene> scenes, const Search& search) {
  const std::vector<Rendition> renditions = renditions_of(backend_, scenes);
  std::vector<Scene> searched;
  for (const Rendition& rendition : renditions) searched.push_back(rendition.scene);
  std::vector<FirstStage> stages = run_first_stage(searched, search);

  for (std::size_t i = 0; i < scenes.size(); ++i) {
    // Whatever a normal search finds is found.
    const std::vector<Face> normal = std::move(stages[i].of_normal_search);
    scenes[i].faces = weigh(std::move(stages[i]));
    include(scenes[i].faces, normal);
  }

  for (std::size_t i = scenes.size(); i < renditions.size(); ++i) {
    Scene& scene = scenes[renditions[i].original];
    const std::vector<Face> faces = weigh(std::move(stages[i]));
    if (renditions[i].across_seam) {
      include(scene.faces, at_both_ends(faces, scene));
    } else {
      add_new(scene.faces, faces);
    }
  }
  for (Scene& scene : scenes) put_in_order(scene.faces);
}

std::vector<Face> FaceFinder::weigh(FirstStage stage) const {
  std::vector<Face> kept;
  for (auto& [face, evidence] : stage.doubtful) {
    const float score = weights().score(evidence);
    face.score = std::min(score, 1.F);
    if (score >= weights().needed(evidence)) kept.push_back(std::move(face));
  }
  add_new(stage.sure, kept);
  return std::move(stage.sure);
}

std::vector<FirstStage> FaceFinder::run_first_stage(std::span<Scene> scenes, const Search& search) {
  add_halves(backend_, scenes);
  std::vector<FirstOpinion> opinions = sweep_thoroughly(detectors_.front(), scenes, search, cascade_);

  const float first_share = weights().first_share();
  std::vector<FirstStage> stages(scenes.size());
  std::vector<std::vector<float>> first_scores(scenes.size());
  std::vector<Scene> doubtful(scenes.begin(), scenes.end());
  for (std::size_t i = 0; i < scenes.size(); ++i) {
    stages[i].of_normal_search = std::move(opinions[i].of_normal_search);
    doubtful[i].faces.clear();
    for (Face& face : opinions[i].faces) {
      if (search.min_score || (*face.score >= first().output.min_score && !is_turned(face))) {
        stages[i].sure.push_back(std::move(face));
        continue;
      }
      first_scores[i].push_back(*face.score);
      *face.score *= first_share;
      doubtful[i].faces.push_back(std::move(face));
    }
  }

  std::vector<Scene> seen(scenes.begin(), scenes.end());
  const float other_share =
      (1 - first_share) / static_cast<float>(std::max<std::size_t>(detectors_.size() - 1, 1));
  for (auto other = detectors_.begin() + 1; other != detectors_.end(); ++other) {
    sweep_again(*other, seen, {.min_score = other->manifest().output.thorough_min_score / 2}, opinions,
                cascade_);
    for (std::size_t i = 0; i < scenes.size(); ++i) {
      std::vector<Face>& sure = stages[i].sure;
      std::erase_if(seen[i].faces,
                    [&](const Face& face) { return partner_of(face.box, sure, sure.size()) != nullptr; });
      for (Face& face : seen[i].faces) face.score = rescaled(*face.score, *other) * other_share;
      add_opinion(doubtful[i].faces, std::move(seen[i].faces));
    }
  }

  std::vector<std::vector<DoubtfulFace>> examined = gather_evidence(doubtful);
  for (std::size_t i = 0; i < scenes.size(); ++i) {
    stages[i].doubtful = std::move(examined[i]);
    // The faces that only other detectors found come last.
    for (std::size_t k = 0; k < first_scores[i].size(); ++k)
      stages[i].doubtful[k].evidence.first = first_scores[i][k];
  }
  return stages;
}

std::vector<std::vector<DoubtfulFace>> FaceFinder::gather_evidence(std::span<Scene> doubtful) {
  const std::vector<float> close_ups = detectors_.back().look_closer(doubtful);
  Landmarker* const mesh = detectors_.size() == 1 ? mesh_() : nullptr;
  const std::vector<float> beliefs =
      mesh != nullptr ? mesh->believe(doubtful) : std::vector<float>(close_ups.size());

  std::vector<std::vector<DoubtfulFace>> all;
  std::size_t next = 0;
  for (Scene& scene : doubtful) {
    const float pixels =
        static_cast<float>(scene.picture.pixels.size.area()) / std::fabs(scene.from_source.determinant());
    std::vector<DoubtfulFace>& faces = all.emplace_back();
    for (Face& face : scene.faces) {
      const Evidence evidence{.detectors = *face.score,
                              .close_up = rescaled(close_ups[next], detectors_.back()),
                              .mesh_belief = beliefs[next],
                              .turned = is_turned(face),
                              .share = face.box.area() / pixels};
      faces.push_back({std::move(face), evidence});
      ++next;
    }
  }
  return all;
}

}  // namespace facemill::face
