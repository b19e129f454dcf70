#include "pipeline/faces/face_tools.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <mutex>

#include <utility>
#include "core/boxes.h"
#include "core/system/messages.h"
#include "pipeline/faces/naming.h"
#include "pipeline/faces/references.h"
#include "pipeline/faces/selection.h"
#include "pipeline/records/base64.h"
#include "vision/detect/finder.h"
#include "vision/detect/merge.h"
#include "vision/detect/passes.h"
#include "vision/face/framing.h"
#include "vision/face/landmarker.h"
#include "vision/face/mesh.h"
#include "vision/face/sharpness.h"
#include "vision/people/embedder.h"
#include "vision/people/repeats.h"
#include "vision/picture/layer.h"
#include "vision/segment/mesh_parts.h"

namespace facemill::steps {
namespace {

static_assert(face::max_merged_faces > max_faces);

/// The picture that an item's faces are looked for in: what the last step passed on, if that is one whole
/// photo, and else the source.
face::Scene bare_scene(const pipeline::Item& item) {
  const pipeline::View& view = item.views.front();
  const bool whole = item.views.size() == 1 && !view.face && view.content == pipeline::Content::photo;
  return whole ? face::Scene{view.picture, view.from_source} : face::Scene{item.source};
}

/// Some of a batch's faces, copied into scenes for a network.
struct Gathered {
  std::vector<face::Scene> scenes;
  std::vector<pipeline::Item*> items;  ///< Of each scene.
  std::vector<FaceRecord*> origins;    ///< Of each face, scene by scene.

  template <class Wanted>
  Gathered(pipeline::Items batch, const Wanted& wanted) {
    for (pipeline::Item* item : batch) {
      if (item->record.failed()) continue;
      face::Scene scene = bare_scene(*item);
      for (FaceRecord& face : item->record.faces.value()) {
        if (!wanted(face)) continue;
        scene.faces.push_back(face);
        origins.push_back(&face);
      }
      if (scene.faces.empty()) continue;
      scenes.push_back(std::move(scene));
      items.push_back(item);
    }
  }

  /// Calls `take(origin, copy)` for each face, rounded as a record would carry it.
  template <class Take>
  void hand_back(const Take& take) {
    auto origin = origins.begin();
    for (face::Scene& scene : scenes) {
      for (face::Face& face : scene.faces) {
        round_as_written(face);
        take(**origin++, face);
      }
    }
  }
};

/// For what resizing or a new background would falsify.
void look_at_sources(Gathered& gathered) {
  for (std::size_t i = 0; i < gathered.scenes.size(); ++i) {
    gathered.scenes[i].picture = gathered.items[i]->source;
    gathered.scenes[i].from_source = {};
  }
}

void measure_sharpness(Backend& backend, Gathered& gathered) {
  look_at_sources(gathered);
  face::measure_sharpness(backend, gathered.scenes);
}

void fit(Backend& backend, face::Landmarker& landmarker, int points, Gathered& gathered) {
  landmarker.fit(gathered.scenes, points);
  measure_sharpness(backend, gathered);
  gathered.hand_back([](face::Face& origin, face::Face& fitted) { origin = std::move(fitted); });
  for (pipeline::Item* item : gathered.items) item->record.landmarker = landmarker.manifest().name;
}

void apply_filters(pipeline::Items items, const face::Filters& filters, bool with_selection) {
  for (pipeline::Item* item : items) {
    filter_faces(item->record, filters);
    if (with_selection) select_faces(item->record, filters.faces);
  }
}

bool falls_short(const face::Face& face, Needs needs) {
  const std::size_t points = face.landmarks.size();
  if (needs == Needs::box || face::can_reduce(points, needs == Needs::contours ? 68 : 5)) return false;
  // Landmarks of the user's own scheme are not thrown away while key points will do.
  return needs == Needs::contours || points == 0 || face.keypoints.empty();
}

void warn_of_small_faces(Size photo, const models::Manifest& detector, const face::Search& search) {
  if (search.thorough() || search.min_face || face::finest_scale(photo, detector, search) > 0.9F) return;
  notice(
      "some photos are too large to search whole, so their smallest faces may be missed; --min-face 20 looks "
      "for those, and takes longer");
}

void warn_of_stand_in(const face::Search& search) {
  const std::string_view cure = "; `facemill models fetch yunet` gets it";
  if (!search.thorough()) {
    notice(fmt::format("yunet is not installed, so blazeface stands in and finds fewer small faces{}", cure));
    return;
  }
  // Whoever asks for every face must hear of this, --quiet or not.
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

FaceTools& FaceTools::of(pipeline::Workbench& workbench, const face::Options& options) {
  return workbench.shared<FaceTools>(workbench, options);
}

FaceTools::FaceTools(pipeline::Workbench& workbench, face::Options options)
    : workbench_(workbench),
      backend_(workbench.backend()),
      options_(std::move(options)),
      networks_(std::make_unique<Networks>()) {}

FaceTools::~FaceTools() = default;

void FaceTools::ensure(pipeline::Items items, Needs needs) {
  find_missing(items);
  identify(items);
  // No network runs on a face that is sure to be dropped.
  apply_filters(items, options_.filters, !options_.filters.need_quality());
  Gathered lacking(items, [&](const FaceRecord& face) { return falls_short(face, needs); });
  if (!lacking.scenes.empty()) {
    face::Landmarker& chosen = landmarker(needs == Needs::contours ? 68 : 5);
    fit(backend_, chosen, std::min(chosen.manifest().output.points, 68), lacking);
  }
  judge(items);
}

void FaceTools::detect(pipeline::Items items) {
  for (pipeline::Item* item : items) {
    if (!item->record.surveyed) item->record.forget_faces();
  }
  ensure(items, Needs::box);
}

void FaceTools::fit_landmarks(pipeline::Items items, int points) {
  face::Landmarker& chosen = landmarker(points);
  if (chosen.manifest().input.framing.around == models::Framing::Around::picture) {
    for (pipeline::Item* item : items) {
      const FaceRecord whole{{.box = frame_of(item->source.pixels.size)}};
      if (!item->record.faces) item->record.faces = {whole};
    }
  }
  find_missing(items);
  identify(items);
  apply_filters(items, options_.filters, !options_.filters.need_quality());
  std::vector<pipeline::Item*> unfitted(items.begin(), items.end());
  std::erase_if(unfitted, [&](const pipeline::Item* item) {
    const Record& record = item->record;
    return record.surveyed && !record.faces->empty() && std::ssize(record.faces->front().landmarks) == points;
  });
  Gathered all(unfitted, [](const FaceRecord& /*face*/) { return true; });
  fit(backend_, chosen, points, all);
  judge(items);
}

people::Embedder& FaceTools::embedder() {
  std::optional<people::Embedder>& slot = networks_->embedder;
  return slot ? *slot
              : slot.emplace(backend_, models::load_model(options_.people.embedder, models::Role::embedder));
}

const people::Gallery& FaceTools::gallery() { return load_gallery(workbench_, options_); }

void FaceTools::embed(pipeline::Items items) {
  const int points = embedder().points();
  const bool signs = options_.people.unique;
  for (const bool needs_fit : {false, true}) {
    Gathered lacking(items, [&](const FaceRecord& face) {
      return (face.embedding.empty() || (signs && face.signature.empty())) &&
             needs_fit != face::can_reduce(face.landmarks.size(), points);
    });
    if (lacking.scenes.empty()) continue;
    look_at_sources(lacking);
    // These landmarks stay out of the record, so that naming a face changes neither its cover nor its crop.
    if (needs_fit) landmarker(points).fit(lacking.scenes, points);
    face::measure_sharpness(backend_, lacking.scenes);
    std::vector<people::Embedding> embeddings = embedder().embed(lacking.scenes);
    const std::vector<Image> thumbnails =
        signs ? embedder().thumbnails(lacking.scenes, people::signature_thumbnail) : std::vector<Image>();
    std::vector<Size> photos;
    for (const face::Scene& scene : lacking.scenes)
      photos.insert(photos.end(), scene.faces.size(), scene.picture.pixels.size);
    std::size_t i = 0;
    lacking.hand_back([&](FaceRecord& origin, const face::Face& fitted) {
      round_as_written(embeddings[i]);
      if (signs)
        origin.signature =
            to_base64(people::signature_of(origin.box, photos[i], thumbnails[i], embeddings[i]));
      if (origin.embedding.empty()) origin.embedding = std::move(embeddings[i]);
      if (!origin.sharpness) origin.sharpness = fitted.sharpness;
      if (!origin.presence) origin.presence = fitted.presence;
      // The fit has slid onto a neighbour, so the embedding is not to be taken for this face's.
      if (face::points_are_astray({.box = origin.box, .landmarks = fitted.landmarks})) origin.presence = 0;
      ++i;
    });
  }
}

void FaceTools::identify(pipeline::Items items) {
  const face::People& wanted = options_.people;
  const people::Gallery* known = wanted.references.empty() ? nullptr : &gallery();
  std::vector<pipeline::Item*> fresh;
  for (pipeline::Item* item : items) {
    Record& record = item->record;
    if (record.failed() || std::exchange(record.identified, true)) continue;
    if (known != nullptr)
      check_embedder(record, embedder().manifest().name, known->references.front().embedding.size());
    if (record.failed()) continue;
    for (FaceRecord& face : record.faces.value()) {
      if (wanted.unique) face.signature.clear();
    }
    fresh.push_back(item);
  }
  std::vector<pipeline::Item*> compared = fresh;
  std::erase_if(compared,
                [&](const pipeline::Item* item) { return item->record.surveyed && !wanted.unique; });
  if (wanted.need_embeddings()) embed(compared);
  for (pipeline::Item* item : fresh) {
    if (known != nullptr && !item->record.surveyed) name_faces(item->record, *known);
    keep_people(item->record, wanted.only);
  }
}

face::Segmenter& FaceTools::segmenter(const std::string& model) {
  std::unique_ptr<face::Segmenter>& slot = networks_->segmenters[model];
  if (slot) return *slot;
  auto loaded = models::load_model(model, models::Role::segmenter);
  if (loaded->manifest.has_weights()) {
    slot = std::make_unique<face::NetworkSegmenter>(backend_, std::move(loaded));
  } else {
    const bool hair = models::is_installed("hair");
    if (!hair) notice("parts will show no hair until `facemill models fetch hair` has got that model");
    // The attention network follows lips and eyes much more closely.
    const bool refined = options_.landmarker.empty() &&
                         models::is_installed(face::choose_landmarker("", face::mesh_points_with_irises));
    slot = std::make_unique<face::MeshParts>(
        backend_, landmarker(refined ? face::mesh_points_with_irises : face::mesh_points),
        hair ? models::load_model("hair", models::Role::segmenter) : nullptr);
  }
  return *slot;
}

face::Landmarker& FaceTools::start_landmarker(const std::string& name) {
  // Always this detector, so that `detect | landmarks` gives what `detect + landmarks` does.
  const auto score_turns = [this](std::span<const face::Scene> scenes) {
    std::optional<face::Detector>& scorer = networks_->turn_scorer;
    if (!scorer && models::is_installed("yunet")) scorer.emplace(backend_, face::load_detector("yunet"));
    return scorer ? scorer->look_closer(scenes, 8) : std::vector<float>();
  };
  return networks_->landmarkers
      .try_emplace(name, backend_, models::load_model(name, models::Role::landmarker), score_turns)
      .first->second;
}

face::Landmarker& FaceTools::landmarker(int points) {
  face::Landmarker& chosen = start_landmarker(face::choose_landmarker(options_.landmarker, points));
  return face::can_reduce(chosen.manifest().output.points, points)
             ? chosen
             : start_landmarker(face::choose_landmarker("", points));
}

face::FaceFinder& FaceTools::finder() {
  std::optional<face::FaceFinder>& finder = networks_->finder;
  if (!finder) {
    // The smaller mesh is a fifth of the cost, and says as much.
    finder.emplace(backend_, face::choose_detectors(options_.detectors, options_.search), [this] {
      return models::is_installed("facemesh") ? &start_landmarker("facemesh") : nullptr;
    });
  }
  return *finder;
}

void FaceTools::search(std::span<face::Scene> scenes, bool with_warnings) {
  finder().find(scenes, options_.search);
  if (!with_warnings) return;
  if (options_.detectors.empty() && finder().first().name != "yunet") warn_of_stand_in(options_.search);
  for (const face::Scene& scene : scenes)
    warn_of_small_faces(scene.picture.pixels.size, finder().first(), options_.search);
}

std::vector<tracking::Findings> FaceTools::search_frames(pipeline::Items items, bool key) {
  std::vector<face::Scene> scenes;
  for (pipeline::Item* item : items) {
    scenes.push_back({item->source});
    if (item->record.faces) continue;
    item->record.detector = finder().names();
    item->record.search = options_.search.thorough() ? "thorough" : "normal";
  }
  const bool thorough = key && options_.search.thorough();
  thorough ? search(scenes) : finder().glance(scenes, options_.search);
  const float threshold =
      thorough ? 0 : options_.search.min_score.value_or(finder().first().output.min_score);
  std::vector<tracking::Findings> findings(scenes.size());
  for (std::size_t i = 0; i < scenes.size(); ++i) {
    for (face::Face& face : scenes[i].faces)
      (face.score >= threshold ? findings[i].sure : findings[i].weak).push_back(std::move(face));
  }
  return findings;
}

void FaceTools::find_missing(pipeline::Items items) {
  std::vector<face::Scene> scenes;
  std::vector<Record*> records;
  for (pipeline::Item* item : items) {
    if (item->record.faces) continue;
    scenes.push_back(bare_scene(*item));
    records.push_back(&item->record);
    item->searched = scenes.back().picture;
  }
  if (scenes.empty()) return;

  search(scenes);
  const std::string names = networks_->finder->names();
  for (std::size_t i = 0; i < scenes.size(); ++i) {
    Record& record = *records[i];
    record.detector = names;
    record.search = options_.search.thorough() ? "thorough" : "normal";
    std::vector<FaceRecord>& faces = record.faces.emplace();
    if (scenes[i].faces.size() > max_faces) {
      record.fail("too_large",
                  fmt::format("{}: more than {} faces; raise --min-score", record.where(), max_faces));
      continue;
    }
    faces.reserve(scenes[i].faces.size());
    for (face::Face& face : scenes[i].faces) {
      round_as_written(face);
      faces.push_back({std::move(face)});
    }
  }
}

void FaceTools::judge(pipeline::Items items) {
  if (!options_.filters.need_quality()) return;
  measure_missing(items, options_.filters);
  apply_filters(items, options_.filters, true);
}

void FaceTools::measure_missing(pipeline::Items items, const face::Filters& filters) {
  Gathered unposed(items, [&](const FaceRecord& face) {
    return (filters.need_pose() && !face.pose) || (filters.min_presence && !face.presence);
  });
  if (!unposed.scenes.empty()) landmarker(face::mesh_points).fit(unposed.scenes, 5);
  unposed.hand_back([](FaceRecord& origin, const face::Face& fitted) {
    if (!origin.pose) origin.pose = fitted.pose;
    origin.presence = fitted.presence;
  });

  Gathered unmeasured(items,
                      [&](const FaceRecord& face) { return filters.min_sharpness && !face.sharpness; });
  measure_sharpness(backend_, unmeasured);
  unmeasured.hand_back(
      [](FaceRecord& origin, const face::Face& measured) { origin.sharpness = measured.sharpness; });
}

face::Scene scene_of(const Record& record, const pipeline::View& view) {
  face::Scene scene{view.picture, view.from_source};
  if (!record.faces) return scene;
  for (const FaceRecord& face : *record.faces) {
    if (!view.face || *view.face == face.id) scene.faces.push_back(face);
  }
  return scene;
}

}  // namespace facemill::steps
