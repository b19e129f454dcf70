#include "vision/detect/detector.h"

#include <algorithm>

#include "core/boxes.h"
#include "vision/detect/merge.h"
#include "vision/detect/tiles.h"
#include "vision/face/outputs.h"
#include "vision/face/same_face.h"
#include "vision/picture/layer.h"

namespace facemill::face {
namespace {

/// Tiles run in rounds of about this many input pixels, which bounds the memory that their outputs take.
constexpr Index round_pixels = 64'000'000;
/// The first try has room for this many candidates.
constexpr int candidates_per_tile = 512;

struct SceneTile : Tile {
  std::size_t scene = 0;
  std::size_t list = 0;  ///< Its detections go to the list with this number.
};

ops::Warp warp_for(const Tile& tile, const Scene& scene, const models::Manifest& manifest) {
  const Picture* picture = &scene.picture;
  Affine to_picture = tile.to_picture;
  for (const picture::SmallerCopy& copy : scene.smaller) {
    const Affine to_copy = copy.from_picture * tile.to_picture;
    if (to_copy.scale() < 1 && picture->pixels.data != nullptr) break;
    picture = &copy.picture;
    to_picture = to_copy;
  }
  ops::Warp warp = input_warp(*picture, to_picture, tile.size, manifest.input);
  warp.border = ops::Border::fill;
  // From here on a box filter averages well enough, and reads each pixel once instead of four times.
  if (to_picture.scale() > 3) warp.filter = ops::Filter::box;
  return warp;
}

/// Runs the jobs with `capacity` places, and again with enough if those were too few.
std::vector<ops::Candidate> collect(Backend& backend, std::vector<ops::FindCandidates>& jobs, int capacity) {
  const Buffer counter = backend.allocate(sizeof(int));
  while (true) {
    const Buffer list = backend.allocate(capacity * sizeof(ops::Candidate));
    for (ops::FindCandidates& job : jobs) {
      job.list = static_cast<ops::Candidate*>(list.get());
      job.count = static_cast<int*>(counter.get());
      job.capacity = capacity;
    }
    backend.zero(Span<int>(counter, 1));
    backend.run(jobs);
    const int count = backend.download(static_cast<const int*>(counter.get()), 1).front();
    if (count == 0) return {};
    if (count <= capacity) return backend.download(static_cast<const ops::Candidate*>(list.get()), count);
    capacity = count;
  }
}

/// Says whether a candidate belongs to this tile. It also refuses what only a network gone wrong would give:
/// boxes without area, NaN, and points far away.
bool counts(const ops::Candidate& found, const Tile& tile) {
  const Box& box = found.box;
  const float side = longer_side(box);
  const Box near = grown(box, side);
  return box.width >= 1 && box.height >= 1 && side >= tile.min_size && contains(tile.own, box.centre()) &&
         contains(tile.whole, {box.x, box.y}) &&
         contains(tile.whole, {box.x + box.width, box.y + box.height}) &&
         std::all_of(found.points.begin(), found.points.end(), [&](Point p) { return contains(near, p); });
}

/// The upright box of the same centre and proportions, which a face keeps when its picture is turned.
Box mapped(const Box& box, const Affine& map) {
  const Point centre = map(box.centre());
  const float across = length({map.a, map.d}) * box.width;
  const float down = length({map.b, map.e}) * box.height;
  const Point size = std::fabs(map.a) >= std::fabs(map.d) ? Point{across, down} : Point{down, across};
  return {centre.x - size.x / 2, centre.y - size.y / 2, size.x, size.y};
}

Box restyled(const Box& box, const models::BoxStyle& style) {
  const Point size{box.width * style.width, box.height * style.height};
  return {box.centre().x - size.x / 2, box.centre().y + box.height * style.shift - size.y / 2, size.x,
          size.y};
}

std::optional<Detection> detection_of(const ops::Candidate& found, const Tile& tile, const Scene& scene,
                                      const models::BoxStyle& style) {
  if (!counts(found, tile)) return {};
  const Affine to_picture = tile.to_picture * Affine::translation({-0.5F, -0.5F});
  const Box box = mapped(restyled(found.box, style), to_picture);
  // A box that is nearly all padding is no face.
  const float shown = common_area(box, frame_of(scene.picture.pixels.size));
  if (shown < box.area() / 5 || (tile.zone && common_area(box, *tile.zone) < 0.98F * shown)) return {};

  const Affine to_source = scene.from_source.inverse();
  Detection detection{
      .box = mapped(box, to_source),
      .score = found.score,
      .turns = tile.turns,
      .weak =
          found.score < tile.threshold.at(box.area() / static_cast<float>(scene.picture.pixels.size.area()))};
  for (std::size_t k = 0; k < found.points.size(); ++k)
    detection.points[k] = to_source(to_picture(found.points[k]));
  if (points_are_astray(
          {.box = detection.box, .keypoints = {detection.points.begin(), detection.points.end()}}))
    return {};
  return detection;
}

/// Runs some tiles, and adds what they see to their scenes' lists.
void run_round(Backend& backend, Network& network, const models::Manifest& manifest,
               std::span<const Scene> scenes, std::span<const SceneTile> tiles,
               std::vector<std::vector<Detection>>& detections) {
  std::vector<ops::Warp> warps;
  warps.reserve(tiles.size());
  for (const SceneTile& tile : tiles) warps.push_back(warp_for(tile, scenes[tile.scene], manifest));
  const NetworkOutputs outputs = network.run(warps);

  std::vector<ops::FindCandidates> jobs;
  std::vector<const SceneTile*> tile_of_job;
  for (std::size_t i = 0; i < tiles.size(); ++i) {
    for (const ops::AnchorGrid& grid : anchor_grids(manifest, outputs.samples[i], tiles[i].size)) {
      const float floor = std::min(least_support(tiles[i].threshold.small), tiles[i].threshold.hint);
      jobs.push_back({.grid = grid, .min_score = floor, .job = static_cast<int>(jobs.size())});
      tile_of_job.push_back(&tiles[i]);
    }
  }

  std::vector<ops::Candidate> found =
      collect(backend, jobs, static_cast<int>(tiles.size()) * candidates_per_tile);
  std::sort(found.begin(), found.end(), [](const ops::Candidate& a, const ops::Candidate& b) {
    return std::pair(a.job, a.anchor) < std::pair(b.job, b.anchor);
  });
  for (const ops::Candidate& candidate : found) {
    const SceneTile& tile = *tile_of_job[candidate.job];
    if (const auto detection = detection_of(candidate, tile, scenes[tile.scene], manifest.output.box)) {
      detections[tile.list].push_back(*detection);
    }
  }
}

std::vector<std::vector<Detection>> run_tiles(Backend& backend, Network& network,
                                              const models::Manifest& manifest, std::span<const Scene> scenes,
                                              std::span<const SceneTile> tiles, std::size_t lists) {
  std::vector<std::vector<Detection>> detections(lists);
  while (!tiles.empty()) {
    std::size_t count = 0;
    for (Index pixels = 0; count < tiles.size() && pixels < round_pixels; ++count)
      pixels += tiles[count].size.area();
    run_round(backend, network, manifest, scenes, tiles.first(count), detections);
    tiles = tiles.subspan(count);
  }
  return detections;
}

}  // namespace

Search in_pixels_of(const Scene& scene, Search search) {
  if (search.min_face) *search.min_face *= scene.from_source.scale();
  return search;
}

std::string choose_detector(const std::string& name) {
  if (!name.empty()) return name;
  return !models::is_installed("yunet") && models::is_installed("blazeface") ? "blazeface" : "yunet";
}

std::shared_ptr<const models::Model> load_detector(const std::string& name) {
  return models::load_model(choose_detector(name), models::Role::detector);
}

Detector::Detector(Backend& backend, std::shared_ptr<const models::Model> model)
    : backend_(backend), model_(std::move(model)), network_(backend, model_->graph) {}

std::vector<std::vector<Detection>> Detector::run(std::span<const Scene> scenes,
                                                  std::span<const std::vector<Tile>> lists) {
  std::vector<SceneTile> tiles;
  for (std::size_t list = 0; list < lists.size(); ++list) {
    for (const Tile& tile : lists[list]) {
      tiles.push_back({tile, list * scenes.size() / lists.size(), list});
      pixels_searched_ += tile.size.area();
    }
  }
  return run_tiles(backend_, network_, manifest(), scenes, tiles, lists.size());
}

void Detector::detect(std::span<Scene> scenes, const Search& search) {
  std::vector<std::vector<Tile>> tiles;
  for (const Scene& scene : scenes)
    tiles.push_back(plan_tiles(scene.picture.pixels.size, manifest(), in_pixels_of(scene, search)));
  std::vector<std::vector<Detection>> detections = run(scenes, tiles);
  for (std::size_t i = 0; i < scenes.size(); ++i) scenes[i].faces = merge(std::move(detections[i]));
}

std::vector<float> Detector::look_closer(std::span<const Scene> scenes, int steps) {
  std::vector<SceneTile> tiles;
  std::vector<Box> boxes;
  for (std::size_t i = 0; i < scenes.size(); ++i) {
    for (const Face& face : scenes[i].faces) {
      tiles.push_back({close_up_of(face, steps, scenes[i].from_source, manifest()), i, tiles.size()});
      boxes.push_back(face.box);
      pixels_searched_ += tiles.back().size.area();
    }
  }
  std::vector<float> scores;
  for (const auto& detections : run_tiles(backend_, network_, manifest(), scenes, tiles, tiles.size())) {
    const Box& box = boxes[scores.size()];
    float& best = scores.emplace_back();
    for (const Detection& detection : detections) {
      if (overlap_of(detection.box, box) > confirming_overlap) best = std::max(best, detection.score);
    }
  }
  return scores;
}

}  // namespace facemill::face
