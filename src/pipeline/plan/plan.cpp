#include "pipeline/plan/plan.h"
#include "pipeline/plan/tuning.h"

#include <algorithm>

namespace facemill::pipeline {
namespace {

using Detail = FaceNeeds::Detail;

bool searches(const Link& link, const Record& record) {
  const std::optional<FaceNeeds>& needs = link.step.faces;
  return needs && needs->detail != Detail::given && (!record.faces || needs->fresh_boxes);
}

/// The needs of all steps together. The chain has a step with needs.
FaceNeeds needs_of(const std::vector<Link>& chain) {
  FaceNeeds all{.detail = Detail::given, .spared = std::vector<std::string>()};
  for (const Link& link : chain) {
    if (!link.step.faces) continue;
    const FaceNeeds& own = *link.step.faces;
    all.detail = std::max(all.detail, own.detail);
    all.fresh_boxes |= own.fresh_boxes;
    all.landmarks = std::max(all.landmarks, own.landmarks);
    if (own.spared) all.spared->insert(all.spared->end(), own.spared->begin(), own.spared->end());
  }
  return all;
}

TrackPlan plan_tracks(const Plan& plan, const FaceNeeds& first) {
  const FaceNeeds all = needs_of(plan.chain);
  const face::Options& options = plan.faces.options;
  TrackPlan tracks;
  if (all.detail != Detail::given)
    tracks.search = {.fresh_boxes = all.fresh_boxes, .thorough = first.thorough, .redacts = plan.sanitises()};
  if (all.detail > Detail::box || all.landmarks != 0 || plan.clips.best != 0)
    tracks.fit = {
        {.detail = all.landmarks != 0 ? Detail::box : Detail::five_points, .landmarks = all.landmarks},
        /*filters=*/false};
  if (!options.people.references.empty())
    tracks.sample = {{.spared = all.spared}, /*filters=*/false, /*identifies=*/true};
  // A face must not count as seen before if its clip turns out to be damaged, and so is in no output.
  tracks.needs_whole_tracks =
      tracks.sample || plan.clips.best != 0 || plan.clips.min_length > 0 || plan.unique;
  tracks.steps_need_pixels =
      plan.writes() || plan.unique || tracks.fit || options.filters.need_quality() ||
      std::ranges::any_of(plan.chain, [](const Link& link) { return link.step.start != nullptr; });
  return tracks;
}

}  // namespace

void Plan::plan_face_stage() {
  faces.refuses_stand_in = faces.detector_stands_in && sanitises();
  const FaceNeeds* first = nullptr;
  for (Link& link : chain) {
    if (!link.step.faces) continue;
    const FaceNeeds& needs = *link.step.faces;
    const bool is_first = first == nullptr;
    if (is_first) first = &needs;
    link.for_pictures = {needs, /*filters=*/true, /*identifies=*/is_first || needs.fresh_boxes};
    // By now a frame's record has been checked and searched.
    link.for_frames = {needs, /*filters=*/true, /*identifies=*/is_first, /*is_tracked=*/true};
    link.for_frames->fresh_boxes = false;
    link.for_frames->thorough &= !is_first;
  }
  if (first != nullptr) tracks = plan_tracks(*this, *first);
}

bool Plan::uses_faces() const {
  return std::ranges::any_of(chain, [](const Link& link) { return link.step.faces.has_value(); });
}

bool Plan::requires_faces() const {
  return std::ranges::any_of(chain, [](const Link& link) { return link.step.requires_faces(); });
}

bool Plan::sanitises() const {
  return std::ranges::any_of(chain, [](const Link& link) { return link.step.sanitises; });
}

bool Plan::reads_redacted_copies() const {
  const auto writes_pictures = [](const Link& link) {
    return link.destination &&
           (!link.step.faces || link.step.faces->embeddings == FaceNeeds::Embeddings::none);
  };
  return !inputs.originals && !sanitises() && std::ranges::any_of(chain, writes_pictures);
}

bool Plan::is_redacted_at(std::size_t link, const Record& record) const {
  if (!sanitises()) return record.redacted && !inputs.originals;
  return std::ranges::any_of(std::span(chain).first(link + 1),
                             [](const Link& it) { return it.step.sanitises; });
}

int Plan::reduction_for(const Record& record, Size photo) const {
  // A smaller photo decodes quickly, whatever the detector.
  constexpr Index least_pixels = 8'000'000;
  if (photo.area() < least_pixels || faces.options.search.thorough()) return 1;
  for (const Link& link : chain) {
    if (searches(link, record)) {
      const float scale = faces.finest_scale(photo);
      return scale <= 0.25F ? 4 : scale <= 0.5F ? 2 : 1;
    }
    if (link.step.makes != StepPlan::Makes::nothing) break;
  }
  return 1;
}

double Plan::cpu_seconds_for(const Record& record, Size photo) const {
  const auto pixels = static_cast<double>(photo.area());
  double seconds = pixels * tuning::seconds_to_decode_a_pixel;
  if (std::ranges::any_of(chain, [&](const Link& link) { return searches(link, record); })) {
    const double scale = faces.finest_scale(photo);
    const face::Search& search = faces.options.search;
    const double looks = search.thorough() ? tuning::looks_of_a_thorough_search : search.rotations ? 4 : 1;
    seconds += pixels * scale * scale * looks * tuning::seconds_to_search_a_pixel;
  }
  for (const Link& link : chain) {
    seconds += link.step.cpu_seconds;
    if (link.step.faces && link.step.start) seconds += tuning::seconds_for_a_photos_faces;
    if (link.destination && !link.destination->per_face) seconds += pixels * tuning::seconds_to_write_a_pixel;
  }
  return seconds;
}

bool Plan::writes() const {
  return std::ranges::any_of(chain, [](const Link& link) { return link.destination.has_value(); });
}

bool Plan::writes_to(Destination::Kind kind) const {
  return std::ranges::any_of(
      chain, [&](const Link& link) { return link.destination && link.destination->kind == kind; });
}

bool Plan::writes_to_stdout() const {
  return std::ranges::any_of(
      chain, [](const Link& link) { return link.destination && link.destination->path == "-"; });
}

bool Plan::rewrites(const Record& clip) const {
  return std::ranges::any_of(chain, [&](const Link& link) {
    return link.destination && !link.destination->per_face && link.destination->takes_video(clip);
  });
}

}  // namespace facemill::pipeline
