#include "steps/redact.h"

#include <fmt/format.h>
#include <algorithm>

#include "core/boxes.h"
#include "core/error.h"
#include "core/version.h"
#include "pipeline/faces/covers.h"
#include "pipeline/faces/face_tools.h"
#include "pipeline/step/views.h"
#include "steps/options/cover_options.h"
#include "steps/options/picture_options.h"
#include "steps/registry.h"
#include "vision/picture/blend.h"
#include "vision/picture/paint.h"
#include "vision/picture/smooth.h"

namespace facemill::steps {
namespace {

using picture::Layer;

enum class Style : std::uint8_t { blur, mosaic, solid };

const auto style_option = option::choice<Style>(
    "--style", {{"blur", Style::blur}, {"mosaic", Style::mosaic}, {"solid", Style::solid}},
    "How faces are hidden", "blur");
const auto colour_option = colour_of({"--color", "COLOUR", "For --style solid", "black"});
const auto trust_option = option::flag("--trust-faces", "Accept records from a normal search");

// As shares of the longer side of a face's box, so that a large face is hidden as well as a small one.
constexpr float blur_sigma = 0.2F;
constexpr float mosaic_cell = 0.2F;

/// Covers are shapes in this square, which an affine map lays on the picture.
constexpr Box unit_square{0, 0, 1, 1};
/// A blurred cover fades out over this much beyond the square. Its round corners still hold the face's box.
constexpr float feather = 0.1F;
constexpr float corner_radius = 0.25F;
constexpr Size soft_mask_size{96, 96};

struct RedactSettings {
  Style style;
  pipeline::CoverStyle cover;
  picture::Colour colour;
  std::string command;  ///< For the records.
};

/// One face in one view.
struct Patch {
  const pipeline::View* original;
  const pipeline::View* result;
  Affine cover;     ///< From the unit square to the view's picture.
  float face_side;  ///< In the view's pixels.

  Box bounds() const { return bounds_of(corners_of(grown(unit_square, feather), cover)); }

  /// A picture of this size, spread over `box` of the unit square, as the view's pixels see it.
  Affine to_spread(Size size, const Box& box) const { return (cover * onto(size, box)).inverse(); }
};

class Redact : public pipeline::Step {
 public:
  Redact(pipeline::Workbench& workbench, RedactSettings settings)
      : workbench_(workbench),
        backend_(workbench.backend()),
        settings_(std::move(settings)),
        tools_(workbench.made<pipeline::FaceTools>()) {}

  void run(pipeline::Items items) override {
    const std::vector<pipeline::Covering> coverings = plan_covers(backend_, tools_, items, settings_.cover);
    const std::vector<pipeline::View*> views = views_of(items);
    std::vector<pipeline::View> results = copies_of(views);
    hide(patches_of(coverings, results));
    uncover_spared(coverings, results);
    for (std::size_t i = 0; i < views.size(); ++i) *views[i] = std::move(results[i]);
    for (pipeline::Item* item : items) {
      item->record.redacted = true;
      item->record.redacted_by = settings_.command;
    }
  }

 private:
  /// Rendering blackens what is wholly transparent, so that no face can hide there, found or not.
  std::vector<pipeline::View> copies_of(const std::vector<pipeline::View*>& views) const {
    std::vector<picture::Rendering> renderings;
    for (const pipeline::View* view : views) {
      const Pixels& pixels = view->picture.pixels;
      renderings.push_back({Layer::exact(view->picture), pixels.size, pixels.format});
    }
    const std::vector<Picture> copies = picture::render(backend_, renderings);
    std::vector<pipeline::View> results;
    for (std::size_t i = 0; i < views.size(); ++i)
      results.push_back(editable(backend_, *views[i], copies[i]));
    return results;
  }

  /// The smallest come first: on top, the mild blur of a small box would bring back detail of a larger face.
  static std::vector<Patch> patches_of(const std::vector<pipeline::Covering>& coverings,
                                       const std::vector<pipeline::View>& results) {
    std::vector<Patch> patches;
    for (std::size_t i = 0; i < coverings.size(); ++i) {
      for (const pipeline::Cover& cover : coverings[i].covers) {
        const Patch patch{coverings[i].view, &results[i], cover.shape, cover.face_side};
        if (!picture::region_of(patch.bounds(), results[i].picture.pixels.size).empty())
          patches.push_back(patch);
      }
    }
    std::stable_sort(patches.begin(), patches.end(),
                     [](const Patch& a, const Patch& b) { return a.face_side < b.face_side; });
    return patches;
  }

  void hide(const std::vector<Patch>& patches) const {
    if (patches.empty()) return;
    const bool soft = settings_.style == Style::blur;
    const Picture shape = soft ? soft_mask() : hard_mask();
    const std::vector<Layer> tops = soft                               ? blurs(patches)
                                    : settings_.style == Style::mosaic ? mosaics(patches)
                                                                       : solids(patches);
    std::vector<picture::Blending> blendings;
    for (std::size_t i = 0; i < patches.size(); ++i) {
      const Patch& patch = patches[i];
      const Affine to_shape = patch.to_spread(shape.pixels.size, grown(unit_square, soft ? feather : 0));
      // A widened filter would eat into the shape of a small face.
      const bool interpolate = soft && to_shape.scale() < 1;
      blendings.push_back(
          {.target = patch.result->picture,
           .top = tops[i],
           .mask = {shape, to_shape, interpolate ? ops::Filter::bilinear : ops::Filter::nearest,
                    ops::Border::skip},

           .within = patch.bounds(),
           .changed = patch.result->changed.value_or(Picture{})});
    }
    picture::blend(backend_, blendings);
  }

  void uncover_spared(const std::vector<pipeline::Covering>& coverings,
                      const std::vector<pipeline::View>& results) const {
    std::vector<picture::Blending> blendings;
    for (std::size_t i = 0; i < coverings.size(); ++i) {
      if (coverings[i].spared.owner)
        blendings.push_back({results[i].picture, Layer::exact(coverings[i].view->picture),
                             Layer::exact(coverings[i].spared)});
    }
    picture::blend(backend_, blendings);
  }

  Picture hard_mask() const {
    const picture::Rendering white{Layer::solid(picture::white), {1, 1}, picture::mask_format};
    return picture::render(backend_, {&white, 1}).front();
  }

  Picture soft_mask() const {
    const Affine to_mask = onto(soft_mask_size, grown(unit_square, feather)).inverse();
    const picture::Painting painting{picture::empty_mask(backend_, soft_mask_size),
                                     {{.points = corners_of(grown(unit_square, -corner_radius), to_mask),
                                       .radius = (corner_radius + feather / 2) * to_mask.a,
                                       .softness = feather * to_mask.a}}};
    picture::paint(backend_, {&painting, 1});
    return painting.canvas;
  }

  std::vector<Layer> blurs(const std::vector<Patch>& patches) const {
    std::vector<picture::Blurring> blurrings;
    for (const Patch& patch : patches) {
      blurrings.push_back(
          {patch.original->picture, std::max(2.F, blur_sigma * patch.face_side), patch.bounds()});
    }
    return picture::blur(backend_, blurrings);
  }

  std::vector<Layer> mosaics(const std::vector<Patch>& patches) const {
    std::vector<picture::Rendering> renderings;
    for (const Patch& patch : patches) {
      const float cell = std::max(3.F, mosaic_cell * patch.face_side);
      const auto count = [&](Point side) { return std::max(1, static_cast<int>(length(side) / cell)); };
      const Size cells{count({patch.cover.a, patch.cover.d}), count({patch.cover.b, patch.cover.e})};
      const Picture& original = patch.original->picture;
      renderings.push_back(
          {{original, patch.to_spread(cells, unit_square).inverse(), ops::Filter::box, ops::Border::mirror},
           cells,
           original.pixels.format});
    }
    std::vector<Layer> layers;
    for (const Picture& cells : picture::render(backend_, renderings)) {
      layers.push_back(
          Layer::exact(cells).through(patches[layers.size()].to_spread(cells.pixels.size, unit_square)));
    }
    return layers;
  }

  std::vector<Layer> solids(const std::vector<Patch>& patches) const {
    std::vector<Layer> layers;
    for (const Patch& patch : patches)
      layers.push_back(Layer::solid(colour_in(workbench_, *patch.original, settings_.colour)));
    return layers;
  }

  pipeline::Workbench& workbench_;
  Backend& backend_;
  RedactSettings settings_;
  pipeline::FaceTools& tools_;
};

RedactSettings read_look(const Arguments& arguments, pipeline::CoverStyle cover) {
  RedactSettings settings{arguments[style_option], std::move(cover), arguments[colour_option]};
  if (arguments.given(colour_option) && settings.style != Style::solid)
    throw UsageError("--color needs --style solid");
  if (settings.colour[3] < 1) arguments.refuse(colour_option, "an opaque colour");
  return settings;
}

/// The names after --spare are left out, since one of those people may have been hidden after all.
std::string command_of(const Arguments& arguments) {
  std::string command = "facemill " FACEMILL_VERSION " redact";
  for (const OptionInfo& option : look_options() + Options{trust_option}) {
    if (!arguments.given(option)) continue;
    command += fmt::format(" {}", option.name);
    if (!option.value.empty()) command += ' ' + arguments.spelled(option);
  }
  return arguments.given(*arguments.find("--spare")) ? command + " --spare ..." : command;
}

pipeline::StepPlan plan_redact(const Arguments& arguments, const pipeline::FacePlan& faces) {
  RedactSettings settings = read_look(arguments, read_cover_style(arguments, faces));
  settings.command = command_of(arguments);
  return {.makes = pipeline::StepPlan::Makes::per_view,
          .faces = pipeline::FaceNeeds{.thorough = !arguments.given(trust_option),
                                       .redacts = true,
                                       .spared = settings.cover.spared},
          .sanitises = true,
          .start = pipeline::starter<Redact>(settings)};
}

pipeline::StepPlan without_face_stage(const RedactSettings& settings) {
  return {.start = [settings](pipeline::Workbench& workbench) {
    workbench.shared<pipeline::FaceTools>(workbench, pipeline::FacePlan());
    return std::make_unique<Redact>(workbench, settings);
  }};
}

}  // namespace

Options look_options() { return Options{style_option, colour_option} + cover_shape_options(); }

pipeline::StepPlan plan_preview_covers(const Arguments& arguments) {
  return without_face_stage(read_look(arguments, read_cover_shape(arguments)));
}

pipeline::StepPlan plan_grey_covers() {
  return without_face_stage({Style::solid, {}, {0.5F, 0.5F, 0.5F, 1}});
}

StepType redact_step() {
  return {
      .usage =
          {.name = "redact",
           .summary = "Write anonymised copies",
           .description =
               "Searches thoroughly, and writes every photo, also those without a face. No metadata is kept "
               "but the colour profile, density, orientation and a panorama's shape. From JPEG to JPEG, "
               "blocks away from faces "
               "stay exactly as they were.\n"
               "No detector finds every face: look at the results before you publish them.",
           .options = Options{style_option, colour_option, trust_option} + cover_options(),
           .examples =
               {{"Anonymise a folder", "facemill redact samples/ -o public/"},
                {"Hide whole heads, and keep the dates",
                 "facemill redact samples/ --style mosaic --region head --keep-metadata date -o heads/"}}},
      .face_defaults = {{"--search", "thorough"}, {"--faces", "all"}, {"--no-face", "copy"}},
      .plan = plan_redact};
}

}  // namespace facemill::steps
