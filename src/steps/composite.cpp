#include <fmt/format.h>

#include <algorithm>

#include "core/boxes.h"
#include "core/error.h"
#include "core/system/messages.h"
#include "core/text.h"
#include "pipeline/faces/face_tools.h"
#include "pipeline/sources/edited_crops.h"
#include "pipeline/sources/own_masks.h"
#include "pipeline/step/crops.h"
#include "pipeline/step/views.h"
#include "steps/registry.h"
#include "vision/models/catalog.h"
#include "vision/picture/blend.h"
#include "vision/picture/paste.h"
#include "vision/picture/profiles.h"

namespace facemill::steps {
namespace {

using picture::Layer;
using picture::Paste;

/// How far an edited crop's shape may be from the one that align made: rounding, but not trimming.
constexpr float shape_tolerance = 0.02F;

struct Feather {
  float amount = 0;
  bool is_percent = false;

  float pixels(Size crop) const {
    const auto side = static_cast<float>(std::min(crop.width, crop.height));
    return std::min(is_percent ? amount / 100 * side : amount, side / 2);
  }
};

std::optional<Feather> parse_feather(std::string_view text) {
  const bool is_percent = text.ends_with('%');
  const auto amount = parse_number(text.substr(0, text.size() - (is_percent ? 1 : 0)), 0.F, INFINITY);
  return amount ? std::optional(Feather{*amount, is_percent}) : std::nullopt;
}

const auto from_option =
    option::text({"--from", "DIR|TEMPLATE", "Where the edited crops are, spelled as for align's -o"});
const auto keep_parts_option =
    option::list({"--keep", "CLASS,...", "Take only these parts from the edited crop"});
const auto exclude_option = option::list({"--exclude", "CLASS,...", "Keep these parts from the original"});
const auto own_mask_option =
    option::text({"--mask", "DIR|TEMPLATE",
                  "Take only what your own masks mark, named like the photos or like the crops"});
const auto parts_model_option = option::text({"--segmenter", "NAME|FILE", "The model that finds the parts"});
const Option<Feather> feather_option{
    {"--feather", "PX|N%", "How wide the crop's edge fades; a part's gets a quarter", "10%"},
    parse_feather,
    "pixels of the crop, or a share of it such as 8%"};
const auto match_option =
    option::flag("--match-color", "Give each crop the brightness and colour of the original");

struct CompositeSettings {
  pipeline::EditedCrops crops;
  Feather feather;
  bool match_colour = false;
  std::string segmenter;  ///< Empty unless parts are chosen.
  face::ClassSet parts;
  face::ClassSet other_features;
  bool exclude = false;
  std::optional<pipeline::OwnMasks> own_masks;
};

/// A batch's crops, and the face of each.
struct Gathered {
  std::vector<Paste> pastes;
  std::vector<const face::Face*> faces;
  std::vector<Layer> own_masks;
};

struct EditedCrop {
  Picture picture;
  Affine from_crop;  ///< From the coordinates of the crop that align made.
};

class Composite : public pipeline::Step {
 public:
  Composite(pipeline::Workbench& workbench, CompositeSettings settings)
      : workbench_(workbench), backend_(workbench.backend()), settings_(std::move(settings)) {}

  void run(pipeline::Items items) override {
    Gathered gathered;
    for (pipeline::Item* item : items) {
      const pipeline::View canvas = canvas_of(*item);
      gather(*item, canvas, gathered);
      item->views = {canvas};
    }
    std::vector<Paste>& pastes = gathered.pastes;
    if (pastes.empty()) return;
    picture::prepare(backend_, pastes);
    if (settings_.match_colour) picture::match_colours(backend_, pastes);
    if (!settings_.segmenter.empty())
      picture::narrow(backend_, pastes, find_parts(gathered, settings_.parts),
                      find_parts(gathered, settings_.other_features), settings_.exclude);
    if (settings_.own_masks) picture::narrow(backend_, pastes, gathered.own_masks);
    picture::paste_back(backend_, pastes);
  }

 private:
  /// A copy of what the chain has made of the whole photo, or else of the photo.
  pipeline::View canvas_of(const pipeline::Item& item) const {
    const pipeline::View& first = item.views.front();
    const pipeline::View base =
        first.face ? pipeline::View{.picture = item.source, .is_source = true} : first;
    return editable(backend_, base, picture::copy_of(backend_, base.picture));
  }

  /// A face without an edited crop is left as it is, but a photo without any is a mistake.
  void gather(pipeline::Item& item, const pipeline::View& canvas, Gathered& gathered) const {
    Record& record = item.record;
    const auto aligned = [](const FaceRecord& face) { return face.align.has_value(); };
    if (!record.faces ||
        (!record.faces->empty() && std::none_of(record.faces->begin(), record.faces->end(), aligned))) {
      record.fail("no_alignment",
                  fmt::format("{}: composite reads the records that align has written", record.where()));
      return;
    }
    const std::size_t before = gathered.pastes.size();
    const FaceRecord* missing = nullptr;
    for (const FaceRecord& face : *record.faces) {
      if (!face.align) continue;
      if (const std::optional<EditedCrop> edited = edited_crop(item, face, *face.align)) {
        gathered.pastes.push_back(paste_of(item.source, *face.align, *edited, canvas));
        gathered.pastes.back().subject = bounds_of(corners_of(face.box, canvas.from_source));
        gathered.faces.push_back(&face);
        if (settings_.own_masks)
          gathered.own_masks.push_back(settings_.own_masks->load_for_crop(workbench_, item, face));
      } else if (missing == nullptr) {
        missing = &face;
      }
    }
    if (missing == nullptr) return;
    const std::vector<std::string> paths = settings_.crops.candidates(record, *missing);
    if (gathered.pastes.size() > before) {
      notice("some faces have no edited crop, and stay as they are");
    } else if (paths.empty()) {
      record.fail("not_found", fmt::format("{}: the record names no crop; give --from", record.where()));
    } else {
      record.fail("not_found", fmt::format("{}: there is no edited crop {}", record.where(), paths.front()));
    }
  }

  std::optional<EditedCrop> edited_crop(const pipeline::Item& item, const FaceRecord& face,
                                        const Alignment& made) const {
    for (const pipeline::View& view : item.views) {
      if (view.face == face.id && !settings_.crops.given())
        return {{view.picture, view.from_source * made.matrix.inverse()}};
    }
    const std::optional<std::string> path = settings_.crops.find(item.record, face);
    if (!path) return {};
    Picture edited = workbench_.load_picture(*path);
    const Size size = edited.pixels.size;
    const Affine enlarged = Affine::stretching(made.size, size);
    if (std::fabs(enlarged.a / enlarged.e - 1) > shape_tolerance) {
      throw InputError("crop_shape",
                       fmt::format("{} is {}x{}, which is not the shape of the {}x{} crop that align made",
                                   *path, size.width, size.height, made.size.width, made.size.height));
    }
    // Most programs drop a profile without converting, so a crop that has none is in its photo's colours.
    if (edited.to_srgb.entries != nullptr) {
      edited = workbench_.shared<picture::Profiles>(backend_).in_colours_of(item.source, edited);
    } else {
      edited.to_srgb = item.source.to_srgb;
      edited.table_owner = item.source.table_owner;
    }
    return {{edited, enlarged}};
  }

  Paste paste_of(const Picture& photo, const Alignment& made, const EditedCrop& edited,
                 const pipeline::View& canvas) const {
    check_size(workbench_, made.size);
    if (!pipeline::is_sane_crop(made.matrix, made.size, photo.pixels.size)) {
      throw InputError("no_alignment", "the record's matrix is not that of a crop of this picture");
    }
    picture::Padding padding =
        picture::parse_padding(made.pad).value_or(picture::Padding{picture::Padding::Kind::mirror});
    padding.colour = colour_in(workbench_, canvas, padding.colour);
    return {.crop = {photo, made.matrix, made.size, ops::Filter::bicubic, padding},
            .edited = edited.picture,
            .to_edited = edited.from_crop,
            .feather = settings_.feather.pixels(made.size),
            .target = canvas.picture,
            .to_target = canvas.from_source * made.matrix.inverse(),
            .changed = canvas.changed.value_or(Picture{})};
  }

  /// Where the parts are in either the original or the edited crop, so that no edge of one shows twice.
  std::vector<Picture> find_parts(const Gathered& gathered, const face::ClassSet& classes) const {
    if (classes.none()) return {};
    std::vector<picture::Rendering> renderings;
    for (const Paste& paste : gathered.pastes) renderings.push_back({paste.edited_layer(), paste.crop.size});
    const std::vector<Picture> edited = picture::render(backend_, renderings);
    std::vector<face::Scene> scenes;
    for (std::size_t i = 0; i < edited.size(); ++i) {
      const Paste& paste = gathered.pastes[i];
      scenes.push_back({paste.original, paste.crop.to_crop, {*gathered.faces[i]}});
      scenes.push_back({edited[i], paste.crop.to_crop, {*gathered.faces[i]}});
      scenes.back().faces.front().landmarks.clear();
    }
    const std::vector<Picture> found =
        workbench_.made<pipeline::FaceTools>().segmenter(settings_.segmenter).coverage(scenes, classes);
    std::vector<Picture> parts;
    std::vector<picture::Blending> unions;
    for (std::size_t i = 0; i < found.size(); i += 2) {
      parts.push_back(found[i]);
      unions.push_back({found[i], Layer::solid(picture::white), Layer::exact(found[i + 1])});
    }
    picture::blend(backend_, unions);
    return parts;
  }

  pipeline::Workbench& workbench_;
  Backend& backend_;
  CompositeSettings settings_;
};

pipeline::StepPlan plan_composite(const Arguments& arguments, const pipeline::FacePlan& /*faces*/) {
  CompositeSettings settings{.feather = arguments[feather_option],
                             .match_colour = arguments.given(match_option),
                             .exclude = arguments.given(exclude_option)};
  if (arguments.given(from_option)) settings.crops = pipeline::EditedCrops(arguments[from_option]);
  if (arguments.given(keep_parts_option) && settings.exclude)
    throw UsageError("give --keep or --exclude, not both");
  if (arguments.given(keep_parts_option) || settings.exclude) {
    settings.segmenter = arguments.given(parts_model_option) ? arguments[parts_model_option]
                                                             : face::default_segmenter(face::What::parts);
    const models::Manifest manifest = models::find_manifest(settings.segmenter);
    settings.parts =
        face::find_classes(manifest, arguments[settings.exclude ? exclude_option : keep_parts_option]);
    settings.other_features = face::features_besides(manifest, settings.parts);
  }
  if (arguments.given(own_mask_option)) settings.own_masks.emplace(arguments[own_mask_option]);
  return {.makes = pipeline::StepPlan::Makes::per_photo,
          .faces = pipeline::FaceNeeds{pipeline::FaceNeeds::Detail::given},
          .may_uncover = !settings.segmenter.empty() || settings.own_masks || settings.crops.given(),
          .models = settings.segmenter.empty() ? std::vector<std::string>() : std::vector{settings.segmenter},
          .start = pipeline::starter<Composite>(settings)};
}

}  // namespace

StepType composite_step() {
  return {
      .usage =
          {.name = "composite",
           .summary = "Paste edited crops back into their photos",
           .description =
               "Reads align's records, and warps each crop back through a feathered mask. A crop may have "
               "been enlarged, or saved in another format. Nothing outside the mask changes.\n"
               "Without --from, the crops are those that the chain has made, or else the files that align "
               "wrote.",
           .options = {from_option, keep_parts_option, exclude_option, own_mask_option, parts_model_option,
                       feather_option, match_option},
           .examples = {{"Paste crops back",
                         "facemill align samples/ -o crops/ | facemill composite --from crops/ -o pasted/"},
                        {"Keep each person's own mouth",
                         "facemill align samples/ -o aged/ | facemill composite --from aged/ --exclude "
                         "mouth,u_lip,l_lip -o older/"}}},
      .plan = plan_composite};
}

}  // namespace facemill::steps
