#include "vision/detect/sweeps.h"

#include <algorithm>

#include "core/boxes.h"

namespace facemill::face {
namespace {

/// No level of a search has a shorter side than about this.
constexpr int least_half_side = 100;

template <class T>
void append(std::vector<T>& all, const std::vector<T>& more) {
  all.insert(all.end(), more.begin(), more.end());
}

std::vector<Tile> tiles_of(const Scene& scene, const Detector& detector, const Search& search,
                           std::span<const Sweep> sweeps) {
  std::vector<Tile> tiles;
  for (const Sweep& sweep : sweeps)
    append(tiles, plan_sweep(scene.picture.pixels.size, detector.manifest(), search, sweep));
  return tiles;
}

/// Returns what a search of the same tiles would have found at a higher threshold.
std::vector<Detection> at_threshold(std::vector<Detection> detections, float threshold) {
  std::erase_if(detections, [&](const Detection& found) { return found.score < least_support(threshold); });
  for (Detection& found : detections) found.weak = found.score < threshold;
  return detections;
}

/// The lists of a scene's tiles in the first round.
enum FirstList : std::uint8_t { upright_list, other_list, normal_list, first_lists };

}  // namespace

std::vector<Face> in_pixels_of(const Scene& scene, std::vector<Face> faces) {
  for (Face& face : faces) {
    face.box = bounds_of(corners_of(face.box, scene.from_source));
    for (Point& point : face.keypoints) point = scene.from_source(point);
  }
  return faces;
}

void add_halves(Backend& backend, std::span<Scene> scenes) {
  for (int factor = 2;; factor *= 2) {
    std::vector<picture::Rendering> halvings;
    std::vector<Scene*> halved;
    for (Scene& scene : scenes) {
      const auto [width, height] = scene.picture.pixels.size;
      if (std::min(width, height) < factor * least_half_side) continue;
      const Picture& last = factor == 2 ? scene.picture : scene.smaller.back().picture;
      halvings.push_back(
          {{last, {2, 0, 0.5F, 0, 2, 0.5F}},
           {static_cast<int>(ceil_div(width, factor)), static_cast<int>(ceil_div(height, factor))},
           last.pixels.format});
      halved.push_back(&scene);
    }
    if (halved.empty()) return;
    auto scene = halved.begin();
    for (Picture& half : picture::render(backend, halvings)) {
      (*scene)->smaller.push_back(
          picture::SmallerCopy::of(std::move(half), factor, (*scene)->picture.pixels.size));
      ++scene;
    }
  }
}

std::vector<FirstOpinion> sweep_thoroughly(Detector& detector, std::span<const Scene> scenes,
                                           const Search& search, const Cascade& cascade) {
  const models::Manifest& manifest = detector.manifest();
  Search normal = search;
  normal.effort = Effort::normal;

  std::vector<FirstOpinion> opinions(scenes.size());
  std::vector<std::vector<Tile>> tiles(scenes.size() * first_lists);
  for (std::size_t i = 0; i < scenes.size(); ++i) {
    const Size size = scenes[i].picture.pixels.size;
    const auto lists = std::span(tiles).subspan(i * first_lists);
    const bool cascades = opinions[i].cascades = Cascade::suits(size, manifest, search);
    if (cascades) lists[upright_list] = plan_sweep(size, manifest, search, {});
    lists[other_list] = cascades ? cascade.first_tiles(size, manifest, search)
                                 : plan_tiles(size, manifest, in_pixels_of(scenes[i], search));
    // At full size, a normal search has the tiles of the upright sweep.
    if (!cascades || finest_scale(size, manifest, normal) != 1)
      lists[normal_list] = plan_tiles(size, manifest, in_pixels_of(scenes[i], normal));
  }
  std::vector<std::vector<Detection>> found = detector.run(scenes, tiles);

  std::vector<std::vector<Tile>> more_tiles(scenes.size());
  for (std::size_t i = 0; i < scenes.size(); ++i) {
    const Scene& scene = scenes[i];
    const auto lists = std::span(found).subspan(i * first_lists);
    FirstOpinion& opinion = opinions[i];
    opinion.of_normal_search =
        merge(tiles[i * first_lists + normal_list].empty()
                  ? at_threshold(lists[upright_list], search.min_score.value_or(manifest.output.min_score))
                  : std::move(lists[normal_list]));
    append(lists[upright_list], lists[other_list]);
    opinion.faces = merge(lists[upright_list]);
    if (!opinion.cascades) continue;
    std::erase_if(lists[upright_list], [&](const Detection& half) {
      return half.turns != 0 && cascade.is_only_a_hint(half, scene);
    });

    const std::vector<Face> faces = in_pixels_of(scene, opinion.faces);
    for (Detection& turned : lists[other_list])
      turned.box = bounds_of(corners_of(turned.box, scene.from_source));
    std::vector<Sweep> sweeps = cascade.turns_for(faces, lists[other_list]);
    const float enlargement = finest_scale(scene.picture.pixels.size, manifest, search);
    for (const Box& zone : cascade.zones_around(faces)) {
      if (enlargement > 1) sweeps.push_back({enlargement, 0, zone});
    }
    more_tiles[i] = tiles_of(scene, detector, search, sweeps);
  }

  std::vector<std::vector<Detection>> more = detector.run(scenes, more_tiles);
  for (std::size_t i = 0; i < scenes.size(); ++i) {
    if (!opinions[i].cascades) continue;
    append(more[i], found[i * first_lists + upright_list]);
    opinions[i].faces = merge(std::move(more[i]));
  }
  return opinions;
}

void sweep_again(Detector& detector, std::span<Scene> scenes, const Search& search,
                 std::span<const FirstOpinion> first, const Cascade& cascade) {
  const auto finest = [&](std::size_t i) {
    return finest_scale(scenes[i].picture.pixels.size, detector.manifest(), search);
  };
  const auto has_zones = [&](std::size_t i) {
    return first[i].cascades && finest(i) > 0.5F && detector.manifest().input.multiple != 0;
  };
  std::vector<std::vector<Tile>> tiles;
  for (std::size_t i = 0; i < scenes.size(); ++i)
    tiles.push_back(
        tiles_of(scenes[i], detector, search, std::array{Sweep{has_zones(i) ? 0.5F : finest(i)}}));
  std::vector<std::vector<Detection>> found = detector.run(scenes, tiles);

  for (std::size_t i = 0; i < scenes.size(); ++i) {
    std::vector<Sweep> sweeps;
    if (has_zones(i)) {
      std::vector<Face> findings = merge(found[i]);
      append(findings, first[i].faces);
      for (const Box& zone : cascade.zones_around(in_pixels_of(scenes[i], findings)))
        sweeps.push_back({finest(i), 0, zone});
      std::erase_if(found[i], [&](const Detection& half) { return cascade.is_only_a_hint(half, scenes[i]); });
    }
    tiles[i] = tiles_of(scenes[i], detector, search, sweeps);
  }
  const std::vector<std::vector<Detection>> more = detector.run(scenes, tiles);
  for (std::size_t i = 0; i < scenes.size(); ++i) {
    append(found[i], more[i]);
    scenes[i].faces = merge(std::move(found[i]));
  }
}

std::vector<std::vector<Face>> run_sweeps(Detector& detector, std::span<const Scene> scenes,
                                          const Search& search, std::span<const std::vector<Sweep>> sweeps) {
  std::vector<std::vector<Tile>> tiles;
  for (std::size_t i = 0; i < scenes.size(); ++i)
    tiles.push_back(tiles_of(scenes[i], detector, search, sweeps[i]));
  std::vector<std::vector<Face>> faces;
  for (std::vector<Detection>& detections : detector.run(scenes, tiles))
    faces.push_back(merge(std::move(detections)));
  return faces;
}

}  // namespace facemill::face
