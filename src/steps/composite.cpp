#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "batch/messages.h"
#include "core/error.h"
#include "models/catalog.h"
#include "picture/blend.h"
#include "picture/crop.h"
#include "picture/paint.h"
#include "picture/smooth.h"
#include "picture/tone.h"
#include "steps/edited_crops.h"
#include "steps/faces.h"
#include "steps/registry.h"
#include "steps/views.h"

namespace facemill::steps {
namespace {

using picture::Layer;

/// How far an edited crop's shape may be from the one that align made: rounding, but not trimming.
constexpr float shape_tolerance = 0.02F;
/// Parts are small, so their edges get this share of --feather.
constexpr float part_feather = 0.25F;

struct Feather {
  float amount = 0;
  bool is_percent = false;

  float pixels(Size crop) const {
    const auto side = static_cast<float>(std::min(crop.width, crop.height));
    return std::min(is_percent ? amount / 100 * side : amount, side / 2);
  }
};

struct Settings {
  face::Options faces;
  std::optional<EditedCrops> from;
  Feather feather;
  bool match_colour = false;
  std::string segmenter;  ///< Empty unless parts are chosen.
  face::ClassSet parts;
  bool exclude = false;
};

/// One edited crop on its way back.
struct Paste {
  const batch::Item* item;
  const batch::FaceRecord* face;
  Picture edited;
  Affine to_edited;  ///< From the photo's coordinates.
  Picture mask;      ///< Of the size that align gave the crop.

  const batch::Alignment& alignment() const { return *face->align; }
  Affine crop_to_photo() const { return alignment().matrix.inverse(); }
  Layer edited_layer() const { return {edited, to_edited, ops::Filter::bicubic}; }
  /// For the crop's pixels.
  Layer original_layer() const {
    return {item->source, crop_to_photo(), ops::Filter::bilinear, ops::Border::mirror};
  }
};

/// White for the crop, fading towards its edges, and black where padding has leaked into the photo's own
/// pixels: by the filter's reach, or by FFHQ's blur, which sets in a third of its margin inside.
std::vector<picture::Figure> outline_figures(const batch::Alignment& crop, Size photo, float feather) {
  std::vector<picture::Figure> figures{{.points = picture::corners_of(picture::frame_of(crop.size)),
                                        .radius = -0.5F - feather / 2,
                                        .softness = feather}};
  if (crop.padded == 0) return figures;
  const ops::Margins margins = picture::fade_margins(crop.matrix, crop.size, photo);
  const std::array sides{margins.top, margins.right, margins.bottom, margins.left};
  const std::vector<Point> corners = picture::corners_of(picture::frame_of(photo), crop.matrix);
  for (std::size_t i = 0; i < sides.size(); ++i) {
    const float leak =
        std::max(2.5F * std::max(1.F, crop.scale), crop.pad == "blur" ? sides[i] / 3 * crop.scale : 0);
    figures.push_back({{corners[i], corners[(i + 1) % 4]}, picture::black, false, leak, 0.6F * leak});
  }
  return figures;
}

class Composite : public batch::Step {
 public:
  Composite(batch::Workbench& workbench, Settings settings)
      : workbench_(workbench), backend_(workbench.backend()), settings_(std::move(settings)) {}

  void run(batch::Items items) override {
    std::vector<Paste> pastes;
    for (batch::Item* item : items) gather(*item, pastes);
    make_masks(pastes);
    const std::vector<ops::Tint> tints = tints_for(pastes);
    if (!settings_.segmenter.empty()) choose_parts(pastes);
    for (batch::Item* item : items) item->views = {canvas_of(*item)};

    std::vector<picture::Blending> blendings;
    // Backwards, so that where crops overlap the largest face lies on top.
    for (std::size_t i = pastes.size(); i-- > 0;) {
      const Paste& paste = pastes[i];
      const batch::View& canvas = paste.item->views.front();
      const Affine to_photo = canvas.from_source.inverse();
      const Affine to_crop = paste.alignment().matrix * to_photo;
      blendings.push_back({.target = canvas.picture,
                           .top = paste.edited_layer().through(to_photo),
                           .mask = {paste.mask, to_crop, ops::Filter::bilinear, ops::Border::skip},
                           .opacity = ops::Opacity::shows_through,
                           .tint = tints[i],
                           .within = picture::bounds_of(picture::corners_of(
                               picture::frame_of(paste.alignment().size), to_crop.inverse())),
                           .changed = canvas.changed.value_or(Picture{})});
    }
    picture::blend(backend_, blendings);
  }

 private:
  /// A face without an edited crop is left as it is, but a photo without any is a mistake.
  void gather(batch::Item& item, std::vector<Paste>& pastes) const {
    batch::Record& record = item.record;
    const auto aligned = [](const batch::FaceRecord& face) { return face.align.has_value(); };
    if (!record.faces ||
        (!record.faces->empty() && std::none_of(record.faces->begin(), record.faces->end(), aligned))) {
      return record.fail("no_alignment", fmt::format("{}: composite reads the records that align has written",
                                                     record.where()));
    }
    const std::size_t before = pastes.size();
    std::string missing;
    for (const batch::FaceRecord& face : *record.faces) {
      if (!face.align) continue;
      check_size(workbench_, face.align->size);
      if (std::optional<Paste> paste =
              settings_.from ? from_file(item, face, *settings_.from) : from_chain(item, face)) {
        pastes.push_back(std::move(*paste));
      } else if (missing.empty()) {
        const std::vector<std::string> paths =
            settings_.from.value_or(EditedCrops{}).candidates(record, face);
        missing = paths.empty() ? "no edited crop is known: give --from"
                                : fmt::format("there is no edited crop {}", paths.front());
      }
    }
    if (missing.empty()) return;
    if (pastes.size() == before)
      return record.fail("not_found", fmt::format("{}: {}", record.where(), missing));
    batch::notice("some faces have no edited crop, and stay as they are");
  }

  std::optional<Paste> from_chain(const batch::Item& item, const batch::FaceRecord& face) const {
    for (const batch::View& view : item.views) {
      if (view.face == face.id) return Paste{&item, &face, view.picture, view.from_source};
    }
    return from_file(item, face, {});
  }

  std::optional<Paste> from_file(const batch::Item& item, const batch::FaceRecord& face,
                                 const EditedCrops& crops) const {
    const std::optional<std::string> path = crops.find(item.record, face);
    if (!path) return {};
    Picture edited = workbench_.load_picture(*path);
    const Size made = face.align->size;
    const Size size = edited.pixels.size;
    const Affine enlarged = Affine::stretching(made, size);
    if (std::fabs(enlarged.a / enlarged.e - 1) > shape_tolerance) {
      throw InputError("crop_shape",
                       fmt::format("{} is {}x{}, which is not the shape of the {}x{} crop that align made",
                                   *path, size.width, size.height, made.width, made.height));
    }
    // Most programs drop a profile without converting, so a crop that has none is in its photo's colours.
    if (edited.to_srgb.entries != nullptr) {
      edited = workbench_.shared<picture::Profiles>(backend_).in_colours_of(item.source, edited);
    } else {
      edited.to_srgb = item.source.to_srgb;
      edited.table_owner = item.source.table_owner;
    }
    return Paste{&item, &face, edited, enlarged * face.align->matrix};
  }

  /// What the chain has made of the whole photo, or else the photo.
  batch::View canvas_of(const batch::Item& item) const {
    const batch::View& first = item.views.front();
    const batch::View base = first.face ? batch::View{.picture = item.source, .is_source = true} : first;
    return editable(backend_, base, picture::copy_of(backend_, base.picture));
  }

  void make_masks(std::vector<Paste>& pastes) const {
    std::vector<picture::Painting> paintings;
    for (Paste& paste : pastes) {
      const batch::Alignment& crop = paste.alignment();
      paste.mask = picture::empty_mask(backend_, crop.size);
      paintings.push_back({paste.mask, outline_figures(crop, paste.item->source.pixels.size,
                                                       settings_.feather.pixels(crop.size))});
    }
    picture::paint(backend_, paintings);
  }

  std::vector<ops::Tint> tints_for(const std::vector<Paste>& pastes) const {
    if (!settings_.match_colour) return std::vector<ops::Tint>(pastes.size());
    std::vector<picture::Comparison> comparisons;
    for (const Paste& paste : pastes) {
      comparisons.push_back({paste.edited_layer().through(paste.crop_to_photo()), paste.original_layer(),
                             Layer::exact(paste.mask), paste.alignment().size});
    }
    return picture::match_tones(backend_, comparisons);
  }

  /// Where the parts are in either the original or the edited crop, so that no edge of one shows twice.
  std::vector<Picture> part_masks(const std::vector<Paste>& pastes) const {
    std::vector<picture::Rendering> renderings;
    for (const Paste& paste : pastes) {
      renderings.push_back({paste.original_layer(), paste.alignment().size});
      renderings.push_back({paste.edited_layer().through(paste.crop_to_photo()), paste.alignment().size});
    }
    std::vector<face::Scene> scenes;
    for (const Picture& crop : picture::render(backend_, renderings)) {
      const Paste& paste = pastes[scenes.size() / 2];
      scenes.push_back({crop, paste.alignment().matrix, {*paste.face}});
      // An edit may have moved the parts, so they are fitted anew.
      if (scenes.size() % 2 == 0) scenes.back().faces.front().landmarks.clear();
    }
    const std::vector<Picture> found = FaceTools::of(workbench_, settings_.faces)
                                           .segmenter(settings_.segmenter)
                                           .coverage(scenes, settings_.parts);
    std::vector<Picture> masks;
    std::vector<picture::Blending> unions;
    for (std::size_t i = 0; i < found.size(); i += 2) {
      masks.push_back(found[i]);
      unions.push_back({found[i], Layer::solid(picture::white), Layer::exact(found[i + 1])});
    }
    picture::blend(backend_, unions);
    return masks;
  }

  /// The parts themselves are taken or left whole; the feather lies outside them.
  void choose_parts(const std::vector<Paste>& pastes) const {
    const std::vector<Picture> parts = part_masks(pastes);
    std::vector<picture::Blurring> blurrings;
    for (const Picture& mask : parts) {
      blurrings.push_back({mask, part_feather * settings_.feather.pixels(mask.pixels.size) / 2});
    }
    const std::vector<Layer> blurred = picture::blur(backend_, blurrings);
    std::vector<picture::Blending> featherings;
    std::vector<picture::Blending> choices;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      // Blurring leaves an edge half covered, and that of a thin part less.
      constexpr float gain = 3;
      const Picture feathered = picture::copy_of(backend_, parts[i]);
      featherings.push_back(
          {feathered, blurred[i], Layer::exact(parts[i]), ops::MaskSense::keep, {}, {{gain, gain, gain}}});
      choices.push_back({pastes[i].mask, Layer::solid(picture::black), Layer::exact(feathered),
                         settings_.exclude ? ops::MaskSense::replace : ops::MaskSense::keep});
    }
    picture::blend(backend_, featherings);
    picture::blend(backend_, choices);
  }

  batch::Workbench& workbench_;
  Backend& backend_;
  Settings settings_;
};

Feather read_feather(const batch::Arguments& arguments) {
  const std::string text = arguments.text("--feather");
  Feather feather{.is_percent = text.ends_with('%')};
  const char* end = text.data() + text.size() - (feather.is_percent ? 1 : 0);
  const auto [stop, error] = std::from_chars(text.data(), end, feather.amount);
  if (error != std::errc{} || stop != end || !(feather.amount >= 0)) {
    arguments.refuse("--feather", "pixels of the crop, or a share of it such as 8%");
  }
  return feather;
}

batch::StepPlan plan(const batch::Arguments& arguments) {
  Settings settings{.faces = read_face_options(arguments),
                    .feather = read_feather(arguments),
                    .match_colour = arguments.given("--match-color"),
                    .exclude = arguments.given("--exclude")};
  if (arguments.given("--from")) settings.from.emplace(arguments.text("--from"));
  if (arguments.given("--keep") && settings.exclude) throw UsageError("give --keep or --exclude, not both");
  if (arguments.given("--keep") || settings.exclude) {
    settings.segmenter = arguments.given("--segmenter") ? arguments.text("--segmenter")
                                                        : face::default_segmenter(face::What::parts);
    settings.parts = face::find_classes(models::find_manifest(settings.segmenter),
                                        arguments.list(settings.exclude ? "--exclude" : "--keep"));
  }
  return {.makes = batch::StepPlan::Makes::per_photo,
          .uses_faces = true,
          .models = settings.segmenter,
          .start = starter<Composite>(settings)};
}

}  // namespace

batch::StepType composite_step() {
  return {
      .usage =
          {.name = "composite",
           .summary = "Paste edited crops back into their photos",
           .description =
               "Reads align's records, and warps each crop back through a feathered mask. A crop may have "
               "been enlarged, or saved in another format. Nothing outside the mask changes.\n"
               "Without --from, the crops are those that the chain has made, or else the files that align "
               "wrote.",
           .options = {{"--from", "DIR|TEMPLATE", "Where the edited crops are, spelled as for align's -o"},
                       {"--keep", "CLASS,...", "Take only these parts from the edited crop"},
                       {"--exclude", "CLASS,...", "Keep these parts from the original"},
                       {"--segmenter", "NAME|FILE", "The model that finds the parts"},
                       {"--feather", "PX|N%", "How wide the crop's edge fades; a part's gets a quarter",
                        "10%"},
                       {"--match-color", "", "Give each crop the brightness and colour of the original"}},
           .examples = {{"Paste crops back",
                         "facemill align samples/ -o crops/ | facemill composite --from crops/ -o pasted/"},
                        {"Keep each person's own mouth",
                         "facemill align samples/ -o aged/ | facemill composite --from aged/ --exclude "
                         "mouth,u_lip,l_lip -o older/"}}},
      .plan = plan};
}

}  // namespace facemill::steps
