#include <fmt/format.h>

#include <set>

#include "core/boxes.h"
#include "core/error.h"
#include "core/system/messages.h"
#include "pipeline/faces/face_tools.h"
#include "pipeline/faces/selection.h"
#include "pipeline/step/crops.h"
#include "pipeline/step/views.h"
#include "steps/crop_checks.h"
#include "steps/options/paper.h"
#include "steps/options/picture_options.h"
#include "steps/registry.h"
#include "vision/models/catalog.h"
#include "vision/picture/layer.h"
#include "vision/segment/head.h"

namespace facemill::steps {
namespace {

constexpr float default_dpi = 300;

// What --faces one asks of a photo where no filter says otherwise.
constexpr float strict_max_padded = 0.1F;
constexpr float strict_min_head = 100;  // Pixels of the photo; but doubling is always allowed.

const auto crop_size_option =
    option::size({"--size", "WxH|N|WxHmm", "In pixels, or on paper in mm, cm or in", "512"});
const auto dpi_option =
    option::number({"--dpi", "N", "The density to write; 300 for a size on paper"}, 1, 65535);
const auto head_option =
    option::text({"--head", "SHARE|LENGTH", "From crown to chin: of the height, or such as 32mm", "70%"});
const auto eye_line_option =
    option::text({"--eye-line", "SHARE|LENGTH", "From the top to the eyes, likewise", "42%"});
const auto max_bytes_option =
    option::amount({"--max-bytes", "SIZE", "Lower the quality until the file is no larger, such as 200k"});
const auto crop_pad_option = padding_of(
    "What shows beyond the photo: a replaced background's colour, or else mirror, but edge where that would "
    "show the head again");
const auto preset_option =
    option::text({"--preset", "list|NAME|FILE",
                  "A standard for ID photos, which sets the sizes and rejects unfit photos"});
const auto upright_option =
    option::choice<bool>("--upright", {{"on", true}, {"off", false}},
                         "Level the eyes; off never turns, and slides before it pads", "on");

struct CropSettings {
  face::Filters filters;  ///< The chain's, with our stricter defaults.
  portrait::Composition composition;
  std::optional<portrait::Preset> preset;
  std::optional<float> dpi;
  std::size_t max_bytes = 0;
  ops::Filter filter;
  std::optional<picture::Padding> padding;
};

class Crop : public pipeline::Step {
 public:
  Crop(pipeline::Workbench& workbench, CropSettings settings)
      : workbench_(workbench),
        settings_(std::move(settings)),
        size_(settings_.composition.size),
        tools_(workbench.made<pipeline::FaceTools>()) {}

  void run(pipeline::Items items) override {
    check_size(workbench_, size_);
    std::vector<pipeline::Item*> sound;
    std::vector<face::Scene> scenes;
    for (pipeline::Item* item : items) {
      if (item->record.failed()) continue;
      sound.push_back(item);
      // The source shows each head whole, whatever earlier steps have made of it.
      scenes.push_back(pipeline::scene_of(item->record, {item->source}));
    }

    const std::vector<face::Head> heads = face::measure_heads(workbench_.backend(), person(), scenes);
    std::span<const face::Head> rest = heads;
    for (pipeline::Item* item : sound) {
      const std::size_t count = item->record.faces.value().size();
      place(*item, rest.first(count));
      rest = rest.subspan(count);
    }

    cut_crops(workbench_, items, settings_.filter, settings_.padding);
    for (pipeline::View* view : views_of(items)) {
      if (settings_.dpi) view->hints.dpi = settings_.dpi;
      view->hints.max_bytes = settings_.max_bytes;
    }
    if (settings_.preset && settings_.preset->is_srgb) convert_to_srgb(views_of(items));
  }

 private:
  void convert_to_srgb(const std::vector<pipeline::View*>& views) const {
    std::vector<picture::Rendering> renderings;
    for (const pipeline::View* view : views) {
      const PixelFormat format{view->picture.pixels.format.has_alpha() ? 4 : 3};
      renderings.push_back({picture::Layer::exact(view->picture), size_, format, true});
    }
    const std::vector<Picture> converted = picture::render(workbench_.backend(), renderings);
    for (std::size_t i = 0; i < views.size(); ++i) {
      views[i]->picture = converted[i];
      views[i]->hints.keep_profile = false;
    }
  }

  face::Segmenter& person() { return tools_.segmenter(face::default_segmenter(face::What::person)); }

  picture::Padding padding_for(const pipeline::Item& item, const face::Head& head,
                               const std::optional<Affine>& matrix) const {
    using Kind = picture::Padding::Kind;
    if (settings_.padding) return *settings_.padding;
    if (const std::optional<picture::Colour>& backdrop = item.views.front().backdrop)
      return {Kind::colour, *backdrop};
    // Repeating the edge draws streaks through clothes.
    return {matrix && !portrait::mirror_shows_head(head, item.source.pixels.size, *matrix, size_)
                ? Kind::mirror
                : Kind::edge};
  }

  void place(pipeline::Item& item, std::span<const face::Head> heads) {
    Record& record = item.record;
    std::vector<FaceRecord>& faces = record.faces.value();
    std::set<int> cut;
    std::vector<portrait::PlacedFace> placed;
    for (std::size_t i = 0; i < heads.size(); ++i) {
      const std::optional<Affine> matrix =
          portrait::compose(heads[i], item.source.pixels.size, settings_.composition);
      place_crop(item, faces[i], matrix, size_, padding_for(item, heads[i], matrix));
      if (record.failed()) return;
      if (heads[i].is_cut && tools_.plan().options.filters.max_padded != 1) cut.insert(faces[i].id);
      const pipeline::View& view = item.views.front();
      placed.push_back({&faces[i], heads[i], view.picture, view.from_source, matrix.value()});
    }
    if (settings_.preset) check(item, placed, cut);
    if (record.failed()) return;

    face::Filters filters = settings_.filters;
    if (item.views.front().backdrop) filters.max_padded = tools_.plan().options.filters.max_padded;
    pipeline::filter_crops(record, filters);
    if (record.failed() || cut.empty()) return;
    pipeline::drop_cut_heads(record, cut);
    notice("some photos cut a head off, which gets no crop; --max-padded 1 crops those too");
    pipeline::select_faces(record, filters);
  }

  /// Rejects the record with every reason that there is.
  void check(pipeline::Item& item, std::span<const portrait::PlacedFace> placed, const std::set<int>& cut) {
    Record& record = item.record;
    const portrait::Preset& preset = settings_.preset.value();
    std::vector<portrait::Measures> all =
        portrait::measure(workbench_.backend(), person(), placed, size_, preset.dpi);
    std::vector<FaceRecord>& faces = record.faces.value();
    std::string reasons = faces.empty() ? "no face was found" : "";
    for (std::size_t i = 0; i < faces.size(); ++i) {
      const auto shows = [&](const Box& box) {
        return box != faces[i].box && contains(frame_of(size_), placed[i].to_crop(box.centre()));
      };
      all[i][portrait::Measure::other_faces] =
          static_cast<float>(std::ranges::count_if(faces, shows, &FaceRecord::box) +
                             std::ranges::count_if(record.dropped, [&](const DroppedFace& other) {
                               return other.box && shows(*other.box);
                             }));
      all[i][portrait::Measure::padded] = item.views.front().backdrop ? 0 : faces[i].align.value().padded;
      all[i][portrait::Measure::head_cut] = cut.contains(faces[i].id) ? 1 : 0;
      const std::string own = check_face(faces[i], all[i], preset);
      reasons += (reasons.empty() || own.empty() ? "" : "; ") + own;
    }
    if (!reasons.empty())
      record.reject(faces.empty() ? "no_face" : "unfit", fmt::format("{}: {}", record.where(), reasons));
    if (!preset.unchecked.empty())
      notice(fmt::format("{} has rules that are not checked: {}", preset.name, preset.unchecked));
  }

  pipeline::Workbench& workbench_;
  CropSettings settings_;
  Size size_;
  pipeline::FaceTools& tools_;
};

Size read_size(const Arguments& arguments, std::optional<float>& dpi) {
  const std::string spelled = arguments.spelled(crop_size_option);
  if (const std::optional<Size> pixels = crop_size_option.parse(spelled)) {
    if (dpi && longer_side(*pixels) < 100)
      notice(fmt::format("--size {0} is in pixels; did you mean {0}mm?", spelled));
    return *pixels;
  }
  dpi = dpi.value_or(default_dpi);
  const Point sides = parse_paper_size(spelled).value_or(Point{}) * *dpi;
  if (std::min(sides.x, sides.y) < 0.5F || std::max(sides.x, sides.y) > max_side)
    arguments.refuse(crop_size_option, "a size such as 400x500 or 35x45mm, of 1 to 65,500 pixels a side");
  return {static_cast<int>(std::lround(sides.x)), static_cast<int>(std::lround(sides.y))};
}

/// In pixels, from a share of the crop's height or a length.
float read_length(const Arguments& arguments, const Option<std::string>& option, Size size,
                  std::optional<float> dpi) {
  const std::string spelled = arguments[option];
  const auto [number, unit] = number_and_unit(spelled);
  if (inches_per(unit) != 0 && !dpi) {
    throw UsageError(fmt::format("{} {} needs --dpi, or a --size such as 35x45mm", option.name, spelled));
  }
  const auto height = static_cast<float>(size.height);
  float pixels = number * inches_per(unit) * dpi.value_or(0);
  if (unit == "%") pixels = number / 100 * height;
  if (unit == "px") pixels = number;
  if (std::isnan(pixels) || pixels < height / 100 || pixels > height) {
    arguments.refuse(option, "1% to 100% of the height, or as much in mm, in or px");
  }
  return pixels;
}

void read_own_sizes(const Arguments& arguments, CropSettings& settings) {
  const Size size = read_size(arguments, settings.dpi);
  const float head = read_length(arguments, head_option, size, settings.dpi);
  const bool upright = arguments[upright_option];
  settings.composition = {.size = size,
                          .head = head,
                          .eye_line = read_length(arguments, eye_line_option, size, settings.dpi),
                          .heads = {head / 3, head},
                          .upright = upright,
                          .avoids_padding = !upright};
  face::Filters& filters = settings.filters;
  if (filters.faces != face::Selection::one) return;
  filters.max_padded = filters.max_padded.value_or(strict_max_padded);
  filters.max_upscale = filters.max_upscale.value_or(std::max(2.F, head / strict_min_head));
}

void read_preset(const Arguments& arguments, CropSettings& settings) {
  for (const OptionInfo& option : Options{crop_size_option, head_option, eye_line_option}) {
    if (arguments.given(option))
      throw UsageError(fmt::format("--preset sets {}; to change that, copy the preset's file", option.name));
  }
  portrait::Preset& preset = settings.preset.emplace(portrait::find_preset(arguments[preset_option]));
  settings.dpi = preset.dpi = settings.dpi.value_or(preset.dpi);
  if (settings.max_bytes == 0) settings.max_bytes = preset.max_bytes;
  settings.composition = preset.composition();
  settings.composition.upright = arguments[upright_option];
}

pipeline::StepPlan plan_crop(const Arguments& arguments, const pipeline::FacePlan& faces) {
  CropSettings settings{.dpi = arguments.if_given(dpi_option),
                        .max_bytes = arguments.if_given(max_bytes_option).value_or(0),
                        .filter = arguments[filter_option],
                        .padding = arguments.if_given(crop_pad_option)};
  settings.filters = faces.options.filters;
  arguments.given(preset_option) ? read_preset(arguments, settings) : read_own_sizes(arguments, settings);
  return {.makes = pipeline::StepPlan::Makes::per_face,
          .faces = pipeline::FaceNeeds{.detail = pipeline::FaceNeeds::Detail::contours,
                                       .quality = settings.preset.has_value()},
          .format = settings.preset ? image::format_of_extension(settings.preset->format) : std::nullopt,
          .models = {face::default_segmenter(face::What::person)},
          .start = pipeline::starter<Crop>(settings)};
}

std::string listing(const Arguments& arguments) {
  return arguments.if_given(preset_option) == "list" ? describe_presets() : "";
}

}  // namespace

StepType crop_step() {
  return {
      .usage =
          {.name = "crop",
           .summary = "Cut profile pictures and ID photos",
           .description =
               "Every crop has level eyes, the same eye line and the same height of head, measured from the "
               "top of the hair to the chin, unless that would cut the head. It takes the largest face, and "
               "retouches nothing. A head that the photo itself cuts gets no crop.\n"
               "With --faces one it rejects a photo with no face or several, with over a tenth of the crop "
               "outside the photo, or with a head of under 100 pixels that would be more than doubled. "
               "--max-padded and --max-upscale change those limits.",
           .options = {preset_option, crop_size_option, dpi_option, head_option, eye_line_option,
                       upright_option, max_bytes_option, crop_pad_option, filter_option},
           .examples = {{"Profile pictures", "facemill crop samples/ --size 400 --head 60% -o profiles/"},
                        {"Passport photos on a plain background",
                         "facemill segment samples/ --background white + crop --preset eu-passport -o ids/"},
                        {"Your own sizes",
                         "facemill crop samples/hopper.jpg --size 35x45mm --dpi 600 --head 34mm --faces one "
                         "-o id.jpg"}}},
      .face_defaults = {{"--faces", "largest"}},
      .plan = plan_crop,
      .listing = listing};
}

}  // namespace facemill::steps
