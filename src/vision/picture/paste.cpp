#include "vision/picture/paste.h"

#include "core/boxes.h"
#include "vision/picture/blend.h"
#include "vision/picture/compare.h"
#include "vision/picture/paint.h"
#include "vision/picture/smooth.h"

namespace facemill::picture {
namespace {

/// How far a filter carries padding into a picture, in its pixels or the crop's, whichever are larger.
constexpr float filter_reach = 2.5F;

/// Black bands, for the crop's pixels, where padding has reached into the picture: by the filter, or by
/// FFHQ's blur, which sets in a third of its margin inside.
std::vector<Figure> tainted_edges(const Crop& crop) {
  const Size size = crop.picture.pixels.size;
  std::vector<Figure> bands;
  if (padded_share(crop.to_crop, crop.size, size) == 0) return bands;
  const float scale = crop.to_crop.scale();
  const ops::Margins margins = fade_margins(crop.to_crop, crop.size, size);
  const std::vector<Point> corners = corners_of(frame_of(size), crop.to_crop);
  for (const float margin : {margins.top, margins.right, margins.bottom, margins.left}) {
    const std::size_t side = bands.size();
    const float radius =
        crop.padding.kind == Padding::Kind::blur ? margin / 3 * scale : filter_reach * std::max(1.F, scale);
    bands.push_back({{corners[side], corners[(side + 1) % 4]}, black, false, radius, 0.6F * radius});
  }
  return bands;
}

Blending erasing(const Picture& mask, const Picture& by, ops::MaskSense sense) {
  return {mask, Layer::solid(black), Layer::exact(by), sense};
}

/// Copies of the masks that fade beyond their edges, by a blur of this share of each paste's feather.
std::vector<Picture> faded_outwards(Backend& backend, std::span<const Paste> pastes,
                                    std::span<const Picture> masks, float share) {
  // Blurring leaves an edge half covered, and that of a thin part less.
  constexpr float gain = 3;
  std::vector<Blurring> blurrings;
  for (std::size_t i = 0; i < masks.size(); ++i) blurrings.push_back({masks[i], pastes[i].feather * share});
  const std::vector<Layer> blurred = blur(backend, blurrings);
  std::vector<Picture> faded;
  std::vector<Blending> fadings;
  for (std::size_t i = 0; i < masks.size(); ++i) {
    fadings.push_back({.target = faded.emplace_back(picture::copy_of(backend, masks[i])),
                       .top = blurred[i],
                       .mask = Layer::exact(masks[i]),
                       .sense = ops::MaskSense::keep,
                       .tint = {{gain, gain, gain}}});
  }
  blend(backend, fadings);
  return faded;
}

/// For the pixels of a coarse picture over `owner`'s crop: its half of the plane between the two subjects.
Painting territory_of(Backend& backend, const Paste& owner, const Paste& other, bool lies_on_top) {
  constexpr Size coarse{96, 96};
  const Affine from_crop = Affine::stretching(owner.crop.size, coarse);
  const Affine from_target = from_crop * owner.to_target.inverse();
  const Point own = from_target(owner.subject.centre());
  const Point away = from_target(other.subject.centre()) - own;
  const float own_side = longer_side(owner.subject);
  const Point step = away * (1 / std::max(length(away), 1e-3F));
  // The lower crop runs on under the upper one's fading edge, or the original would show between them.
  const float fade = 0.1F * std::min(own_side, longer_side(other.subject)) * from_target.scale();
  const Point border =
      own + away * (own_side / (own_side + longer_side(other.subject))) - step * (lies_on_top ? fade : 0);
  const Point far = step * (4 * longer_side(coarse));
  const Point along{-far.y, far.x};
  const float feather = owner.feather * from_crop.scale();
  return {empty_mask(backend, coarse),
          {{.points = corners_of(frame_of(coarse)),
            .radius = lies_on_top ? -feather : -feather / 2,
            .softness = std::max(1.F, feather / 2)},
           {.points = {border - along, border + along, border + along + far, border - along + far},
            .colour = black,
            .softness = fade}}};
}

void share_out(Backend& backend, std::span<Paste> pastes) {
  const auto reach = [](const Paste& paste) {
    return bounds_of(corners_of(frame_of(paste.crop.size), paste.to_target));
  };
  std::vector<Painting> territories;
  std::vector<Blending> erasures;
  const auto yield = [&](const Paste& loser, const Paste& owner) {
    const Picture& mask =
        territories.emplace_back(territory_of(backend, owner, loser, &owner < &loser)).canvas;
    const Affine to_mask =
        Affine::stretching(owner.crop.size, mask.pixels.size) * owner.to_target.inverse() * loser.to_target;
    erasures.push_back(
        {loser.mask, Layer::solid(black), {mask, to_mask, ops::Filter::bilinear, ops::Border::skip}});
  };
  for (auto a = pastes.begin(); a != pastes.end(); ++a) {
    for (auto b = a + 1; b != pastes.end() && b->target.pixels.data == a->target.pixels.data; ++b) {
      if (common_area(reach(*a), reach(*b)) == 0 || length(a->subject.centre() - b->subject.centre()) < 1)
        continue;
      yield(*a, *b);
      yield(*b, *a);
    }
  }
  paint(backend, territories);
  blend(backend, erasures);
}

/// Masks of the crops' sizes that say where the edited crop replaces the target.
std::vector<Picture> replaced_areas(Backend& backend, std::span<const Paste> pastes,
                                    std::span<const Change> changes) {
  std::vector<Rendering> renderings;
  for (std::size_t i = 0; i < pastes.size(); ++i) {
    renderings.push_back({changes[i].marked.through(pastes[i].to_edited), pastes[i].crop.size, mask_format});
  }
  std::vector<Picture> areas = render(backend, renderings);
  std::vector<Painting> paintings;
  for (std::size_t i = 0; i < pastes.size(); ++i) {
    paintings.push_back({areas[i], tainted_edges(pastes[i].crop)});
  }
  paint(backend, paintings);
  return areas;
}

/// `top` is for the edited crop's pixels, and `mask` for the crop's.
Blending onto_target(const Paste& paste, const Layer& top, const Picture& mask, ops::BlendMode mode) {
  const Affine to_crop = paste.to_target.inverse();
  return {.target = paste.target,
          .top = top.through(paste.to_edited * to_crop),
          .mask = {mask, to_crop, ops::Filter::bilinear, ops::Border::skip},
          .mode = mode,
          .within = bounds_of(corners_of(frame_of(paste.crop.size), paste.to_target)),
          .changed = paste.changed};
}

}  // namespace

void prepare(Backend& backend, std::span<Paste> pastes) {
  std::vector<Crop> crops;
  std::vector<Painting> outlines;
  for (Paste& paste : pastes) {
    paste.mask = empty_mask(backend, paste.crop.size);
    crops.push_back(paste.crop);
    const Figure outline{.points = corners_of(frame_of(paste.crop.size)),
                         .radius = -0.5F - paste.feather / 2,
                         .softness = paste.feather};
    outlines.push_back({paste.mask, {outline}});
  }
  paint(backend, outlines);
  share_out(backend, pastes);
  const std::vector<Picture> originals = cut(backend, crops);
  for (std::size_t i = 0; i < pastes.size(); ++i) pastes[i].original = originals[i];
}

void match_colours(Backend& backend, std::span<Paste> pastes) {
  std::vector<Comparison> comparisons;
  for (const Paste& paste : pastes) {
    comparisons.push_back({paste.edited_layer(), {paste.original}, {paste.mask}, paste.crop.size});
  }
  const std::vector<ops::Tint> tints = match_tones(backend, comparisons);
  for (std::size_t i = 0; i < pastes.size(); ++i) pastes[i].tint = tints[i];
}

void narrow(Backend& backend, std::span<Paste> pastes, std::span<const Picture> parts,
            std::span<const Picture> features, bool to_the_rest) {
  const std::vector<Picture> faded = faded_outwards(backend, pastes, parts, 1.F / 8);
  const std::vector<Picture> holes = faded_outwards(backend, pastes, features, 1.F / 40);
  std::vector<Blending> erasures;
  for (std::size_t i = 0; i < holes.size(); ++i)
    erasures.push_back(erasing(faded[i], holes[i], ops::MaskSense::replace));
  blend(backend, erasures);
  erasures.clear();
  for (std::size_t i = 0; i < pastes.size(); ++i)
    erasures.push_back(
        erasing(pastes[i].mask, faded[i], to_the_rest ? ops::MaskSense::replace : ops::MaskSense::keep));
  blend(backend, erasures);
}

void narrow(Backend& backend, std::span<Paste> pastes, std::span<const Layer> masks) {
  std::vector<Blending> erasures;
  for (std::size_t i = 0; i < pastes.size(); ++i)
    erasures.push_back({pastes[i].mask, Layer::solid(black), masks[i], ops::MaskSense::keep});
  blend(backend, erasures);
}

void paste_back(Backend& backend, std::span<const Paste> pastes) {
  std::vector<Edit> edits;
  for (const Paste& paste : pastes) {
    edits.push_back(
        {paste.edited, paste.tint, {paste.original, paste.to_edited.inverse(), ops::Filter::bicubic}});
  }
  const std::vector<Change> changes = changes_of(backend, edits);
  const std::vector<Picture> replaced = replaced_areas(backend, pastes, changes);
  std::vector<Blending> erasures;
  std::vector<Blending> blendings;
  for (std::size_t i = pastes.size(); i-- > 0;) {
    const Paste& paste = pastes[i];
    const Picture slight = copy_of(backend, paste.mask);
    const Picture marked = copy_of(backend, paste.mask);
    erasures.push_back(erasing(slight, replaced[i], ops::MaskSense::replace));
    erasures.push_back(erasing(marked, replaced[i], ops::MaskSense::keep));
    blendings.push_back(onto_target(paste, changes[i].difference, slight, ops::BlendMode::sum));
    blendings.push_back(
        onto_target(paste, {paste.edited, {}, ops::Filter::bicubic}, marked, ops::BlendMode::atop));
    blendings.back().tint = paste.tint;
  }
  blend(backend, erasures);
  blend(backend, blendings);
}

}  // namespace facemill::picture
