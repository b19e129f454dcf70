#include "pipeline/faces/face_stage.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/boxes.h"
#include "core/cure.h"
#include "pipeline/faces/naming.h"
#include "pipeline/faces/selection.h"
#include "pipeline/records/base64.h"
#include "pipeline/records/redaction.h"
#include "vision/detect/finder.h"
#include "vision/detect/merge.h"
#include "vision/face/framing.h"
#include "vision/face/landmarker.h"
#include "vision/face/mesh.h"
#include "vision/face/quality.h"
#include "vision/people/embedder.h"
#include "vision/people/repeats.h"

namespace facemill::pipeline {
namespace {

using Detail = FaceNeeds::Detail;

static_assert(face::max_merged_faces > max_faces);

/// The picture that an item's faces are looked for in: what the last step passed on, if that is one whole
/// photo, and else the source.
face::Scene bare_scene(const Item& item) {
  const View& view = item.views.front();
  const bool whole = item.views.size() == 1 && !view.face && view.content == Content::photo;
  return whole ? face::Scene{view.picture, view.from_source} : face::Scene{item.source};
}

/// Some of a batch's faces, copied into scenes for a network.
struct Gathered {
  std::vector<face::Scene> scenes;
  std::vector<Item*> items;          ///< Of each scene.
  std::vector<FaceRecord*> origins;  ///< Of each face, scene by scene.

  template <class Wanted>
  Gathered(Items batch, const Wanted& wanted) {
    for (Item* item : batch) {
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

void measure_quality(Backend& backend, Gathered& gathered) {
  look_at_sources(gathered);
  face::measure_quality(backend, gathered.scenes);
}

void fit(Backend& backend, face::Landmarker& landmarker, int points, Gathered& gathered) {
  landmarker.fit(gathered.scenes, points);
  measure_quality(backend, gathered);
  gathered.hand_back([](face::Face& origin, face::Face& fitted) { origin = std::move(fitted); });
  for (Item* item : gathered.items) item->record.landmarker = landmarker.manifest().name;
}

void apply_filters(Items items, const face::Filters& filters, bool with_selection) {
  for (Item* item : items) {
    filter_faces(item->record, filters);
    if (with_selection) select_faces(item->record, filters);
  }
}

bool falls_short(const face::Face& face, Detail needs) {
  const std::size_t points = face.landmarks.size();
  if (needs == Detail::box || face::can_reduce(points, needs == Detail::contours ? 68 : 5)) return false;
  // Landmarks of the user's own scheme are not thrown away while key points will do.
  return needs == Detail::contours || points == 0 || face.keypoints.empty();
}

void find_missing(FaceTools& tools, Items items) {
  std::vector<face::Scene> scenes;
  std::vector<Item*> searched;
  for (Item* item : items) {
    if (item->record.faces || item->record.failed()) continue;
    face::Scene& scene = scenes.emplace_back(bare_scene(*item));
    searched.push_back(item);
    item->searched = scene.picture;
    if (item->reduced && scene.picture.pixels.data == item->source.pixels.data)
      scene.smaller = {*item->reduced};
  }
  if (scenes.empty()) return;

  tools.search(scenes, true, [&](std::span<face::Scene* const> lacking) {
    std::vector<Item*> theirs;
    for (const face::Scene* scene : lacking) theirs.push_back(searched[scene - scenes.data()]);
    tools.load_sources(theirs);
    for (std::size_t i = 0; i < theirs.size(); ++i) lacking[i]->picture = theirs[i]->source;
  });
  for (std::size_t i = 0; i < scenes.size(); ++i) {
    Record& record = searched[i]->record;
    if (record.failed()) continue;
    tools.note_search(record);
    std::vector<FaceRecord>& faces = record.faces.emplace();
    if (scenes[i].faces.size() > max_faces) {
      record.fail("too_large", with_cure(fmt::format("{}: more than {} faces", record.where(), max_faces),
                                         Cure::raise_min_score));
      continue;
    }
    faces.reserve(scenes[i].faces.size());
    for (face::Face& face : scenes[i].faces) {
      round_as_written(face);
      faces.push_back({std::move(face)});
    }
  }
}

/// A landmarker that takes whole pictures needs no search: each picture is its one face.
void take_pictures_for_faces(FaceTools& tools, Items items, int points) {
  if (tools.landmarker(points).manifest().input.framing.around != models::Framing::Around::picture) return;
  for (Item* item : items) {
    if (!item->record.faces) item->record.faces = {FaceRecord{{.box = frame_of(item->source.pixels.size)}}};
  }
}

void fit_landmarks(FaceTools& tools, Items items, const FaceWork& work) {
  Gathered lacking(items, [&](const FaceRecord& face) {
    if (work.landmarks == 0) return falls_short(face, work.detail);
    return !work.is_tracked || std::ssize(face.landmarks) != work.landmarks;
  });
  if (lacking.scenes.empty()) return;
  if (work.landmarks != 0)
    return fit(tools.backend(), tools.landmarker(work.landmarks), work.landmarks, lacking);
  face::Landmarker& chosen = tools.landmarker(work.detail == Detail::contours ? 68 : 5);
  fit(tools.backend(), chosen, std::min(chosen.manifest().output.points, 68), lacking);
}

/// Gives faces the measures that these filters go by.
void measure_missing(FaceTools& tools, Items items, const face::Filters& filters) {
  Gathered unposed(items, [&](const FaceRecord& face) {
    return (filters.need_pose() && !face.pose) || (filters.min_presence && !face.presence) ||
           ((filters.min_eyes_open || filters.min_quality) && !face.eyes_open);
  });
  if (!unposed.scenes.empty()) tools.landmarker(face::mesh_points).fit(unposed.scenes, 5);
  unposed.hand_back([](FaceRecord& origin, const face::Face& fitted) {
    if (!origin.pose) origin.pose = fitted.pose;
    if (!origin.eyes_open) origin.eyes_open = fitted.eyes_open;
    origin.presence = fitted.presence;
  });

  Gathered unmeasured(items, [&](const FaceRecord& face) {
    return (filters.min_sharpness && !face.sharpness) || (filters.min_quality && !face.quality);
  });
  measure_quality(tools.backend(), unmeasured);
  unmeasured.hand_back([](FaceRecord& origin, const face::Face& measured) {
    if (!origin.sharpness) origin.sharpness = measured.sharpness;
    origin.quality = measured.quality;
  });
}

void forget_embeddings(Record& record) {
  for (FaceRecord& face : record.faces.value()) {
    if (std::exchange(face.lists_embedding, false)) face.embedding.clear();
    std::erase_if(face.outputs, [](const Output& output) { return output.step == "embed"; });
  }
}

/// Gives an embedding to each face that lacks one, and a signature too if it `signs`.
void embed(FaceTools& tools, Items items, bool signs) {
  const int points = tools.embedder().points();
  for (const bool needs_fit : {false, true}) {
    Gathered lacking(items, [&](const FaceRecord& face) {
      return (face.embedding.empty() || (signs && face.signature.empty())) &&
             needs_fit != face::can_reduce(face.landmarks.size(), points);
    });
    if (lacking.scenes.empty()) continue;
    look_at_sources(lacking);
    // These landmarks stay out of the record, so that naming a face changes neither its cover nor its crop.
    if (needs_fit) tools.landmarker(points).fit(lacking.scenes, points);
    face::measure_quality(tools.backend(), lacking.scenes);
    std::vector<people::Embedding> embeddings = tools.embedder().embed(lacking.scenes);
    const std::vector<Image> thumbnails =
        signs ? tools.embedder().thumbnails(lacking.scenes, people::signature_thumbnail)
              : std::vector<Image>();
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
      if (!origin.pose) origin.pose = fitted.pose;
      using face::Face;
      for (const auto measure : {&Face::sharpness, &Face::presence, &Face::eyes_open, &Face::quality}) {
        if (!(origin.*measure)) origin.*measure = fitted.*measure;
      }
      // The fit has slid onto a neighbour, so the embedding is not to be taken for this face's.
      if (face::points_are_astray({.box = origin.box, .landmarks = fitted.landmarks})) origin.presence = 0;
      ++i;
    });
  }
}

void identify(FaceTools& tools, Items items, const FaceWork& work) {
  const face::People& wanted = tools.plan().options.people;
  const people::Gallery* known = wanted.references.empty() ? nullptr : &tools.gallery();
  const bool names = known != nullptr && !work.is_tracked;
  const bool signs = wanted.unique && work.filters;
  for (Item* item : items) {
    if (known != nullptr)
      check_embedder(item->record, tools.embedder().manifest().name,
                     known->references.front().embedding.size());
    for (FaceRecord& face : item->record.faces.value()) {
      if (signs) face.signature.clear();
    }
  }
  if (names || signs) embed(tools, items, signs);
  for (Item* item : items) {
    if (names && !item->record.failed()) name_faces(item->record, *known);
    if (work.filters) keep_people(item->record, wanted.only);
  }
}

/// What an earlier run decided, or another step asked for, leaves nobody visible.
void decide_visibility(FaceTools& tools, Record& record, const FaceWork& work) {
  if (record.redacted) return;  // Its pictures have been covered, so it can only say how.
  for (DroppedFace& face : record.dropped) {
    face.visible = face.by_named_filter;
    if (work.redacts && !face.box)
      return record.fail("bad_record",
                         fmt::format("{}: the dropped face {} has no box to cover", record.where(), face.id));
  }
  const std::vector<std::string>& names = work.spared.value();
  if (tools.plan().options.people.references.empty()) return spare_given_names(record, names);
  for (FaceRecord& face : record.faces.value()) {
    if (!work.is_tracked || std::ranges::find(names, face.person) == names.end()) face.spare = Spare::none;
  }
  if (!work.is_tracked && !names.empty()) spare_faces(record, tools.gallery(), names);
}

std::vector<Item*> those_with_faces(Items items) {
  std::vector<Item*> kept(items.begin(), items.end());
  std::erase_if(kept, [](const Item* item) { return item->record.failed() || !item->record.faces; });
  return kept;
}

}  // namespace

void admit_record(Record& record, const FaceNeeds& needs) {
  if (record.failed()) return;
  if (needs.redacts) forget_redaction(record);
  if (needs.fresh_boxes) record.forget_faces();
  if (needs.thorough && record.search == "normal" && record.review != ReviewState::approved)
    record.reject("normal_search", with_cure(record.where() + ": a normal search may have missed faces",
                                             Cure::search_thoroughly));
}

void provide_faces(FaceTools& tools, Items all, const FaceWork& work) {
  using Embeddings = FaceNeeds::Embeddings;
  if (all.empty()) return;
  for (Item* item : all) admit_record(item->record, work);
  if (work.landmarks != 0) take_pictures_for_faces(tools, all, work.landmarks);
  if (work.detail != Detail::given) find_missing(tools, all);
  const std::vector<Item*> items = those_with_faces(all);
  for (Item* item : items) {
    if (work.embeddings == Embeddings::none) break;
    if (work.embeddings == Embeddings::fresh || item->record.embedder != tools.embedder().manifest().name)
      forget_embeddings(item->record);
  }
  if (work.identifies) identify(tools, items, work);

  const face::Filters filters = work.filters ? tools.plan().options.filters : face::Filters();
  // No network runs on a face that is sure to be dropped.
  apply_filters(items, filters, !filters.need_quality());
  fit_landmarks(tools, items, work);
  if (filters.need_quality()) {
    measure_missing(tools, items, filters);
    apply_filters(items, filters, true);
  }

  if (work.quality) measure_missing(tools, items, {.min_sharpness = 0, .min_quality = 0});
  if (work.embeddings != Embeddings::none) embed(tools, items, false);
  for (Item* item : items) {
    Record& record = item->record;
    // An earlier command of the pipe has had the same stand-in.
    if (work.redacts && record.detector.starts_with("blazeface") && record.review != ReviewState::approved)
      tools.refuse_stand_in();
    if (work.spared && !record.failed()) decide_visibility(tools, record, work);
  }
}

}  // namespace facemill::pipeline
