#include "vision/segment/islands.h"

#include <algorithm>

#include "core/boxes.h"
#include "vision/picture/blend.h"

namespace facemill::face {

namespace {

constexpr float coarse_side = 192;
/// Fainter pixels join nothing, so that a haze does not tie an island to the person.
constexpr std::uint8_t solid_level = 96;
constexpr std::uint8_t faint_level = 8;
/// Somebody who is turned away has no face, but is not a speck either.
constexpr float least_share_without_face = 0.25F;

/// The connected patches of a coarse mask, numbered from 0.
struct Patches {
  Size size;
  std::vector<int> of_pixel;  ///< Faint pixels belong to the nearest that they touch; the rest have -1.
  std::vector<int> areas;

  explicit Patches(const Pixels& mask) : size(mask.size), of_pixel(size.area(), -1) {
    const std::uint8_t* levels = mask.row(0);
    std::vector<int> solid;
    for (int start = 0; start < size.area(); ++start) {
      if (levels[start] < solid_level || of_pixel[start] >= 0) continue;
      of_pixel[start] = static_cast<int>(areas.size());
      const std::vector<int> reached = spread({start}, levels, solid_level);
      areas.push_back(static_cast<int>(reached.size()));
      solid.insert(solid.end(), reached.begin(), reached.end());
    }
    spread(std::move(solid), levels, faint_level);
  }

  /// Passes the numbers of the pixels in `queue` on, breadth first, over those of at least `level`.
  std::vector<int> spread(std::vector<int> queue, const std::uint8_t* levels, std::uint8_t level) {
    for (std::size_t i = 0; i < queue.size(); ++i) {
      const int from = queue[i];
      for (int y = std::max(from / size.width - 1, 0); y <= std::min(from / size.width + 1, size.height - 1);
           ++y) {
        for (int x = std::max(from % size.width - 1, 0); x <= std::min(from % size.width + 1, size.width - 1);
             ++x) {
          const int to = y * size.width + x;
          if (levels[to] < level || of_pixel[to] >= 0) continue;
          of_pixel[to] = of_pixel[from];
          queue.push_back(to);
        }
      }
    }
    return queue;
  }

  int at(Point p) const {
    const int x = std::clamp(static_cast<int>(std::lround(p.x)), 0, size.width - 1);
    return of_pixel[std::clamp(static_cast<int>(std::lround(p.y)), 0, size.height - 1) * size.width + x];
  }
};

struct Survey {
  Patches patches;
  std::vector<bool> kept;  ///< By patch.

  explicit Survey(const Pixels& mask) : patches(mask) {
    const std::vector<int>& areas = patches.areas;
    const int largest = areas.empty() ? 0 : *std::max_element(areas.begin(), areas.end());
    for (const int area : areas)
      kept.push_back(static_cast<float>(area) >= least_share_without_face * static_cast<float>(largest));
  }

  /// White on the islands, and on any haze that touches no patch. Nothing if there is neither.
  std::optional<Image> eraser(const Pixels& mask) const {
    Image image = Image::allocate(patches.size, picture::mask_format);
    bool needed = false;
    for (Index i = 0; i < patches.size.area(); ++i) {
      const int patch = patches.of_pixel[i];
      const bool erased = patch >= 0 ? !kept[patch] : mask.row(0)[i] >= faint_level && !kept.empty();
      image.pixels.row(0)[i] = erased ? 255 : 0;
      needed |= erased;
    }
    return needed ? std::optional(image) : std::nullopt;
  }
};

}  // namespace

void drop_islands(Backend& backend, std::span<const Subject> subjects, std::span<const Scene> scenes,
                  Faceless large) {
  std::vector<picture::Rendering> shrinkings;
  for (const Subject& subject : subjects) {
    const Size size = subject.mask.pixels.size;
    const float scale = std::min(1.F, coarse_side / longer_side(size));
    const auto side = [&](int length) {
      return std::max(1, static_cast<int>(static_cast<float>(length) * scale));
    };
    const Size coarse{side(size.width), side(size.height)};
    shrinkings.push_back({{subject.mask, Affine::stretching(coarse, size)}, coarse, picture::mask_format});
  }
  const std::vector<Image> coarse = backend.download(picture::render(backend, shrinkings));

  std::vector<picture::Blending> erasures;
  for (std::size_t i = 0; i < subjects.size(); ++i) {
    Survey survey(coarse[i].pixels);
    if (large == Faceless::dropped) survey.kept.assign(survey.kept.size(), false);
    const Affine to_coarse = shrinkings[i].layer.to_picture.inverse();
    for (const Face& face : scenes[i].faces) {
      if (const int patch = survey.patches.at(to_coarse(scenes[i].from_source(face.box.centre())));
          patch >= 0)
        survey.kept[patch] = true;
    }
    if (const std::optional<Image> eraser = survey.eraser(coarse[i].pixels)) {
      erasures.push_back(
          {subjects[i].mask, picture::Layer::solid(picture::black), {backend.upload(*eraser), to_coarse}});
    }
  }
  picture::blend(backend, erasures);
}

}  // namespace facemill::face
