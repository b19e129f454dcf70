#include <fmt/format.h>

#include <algorithm>

#include "core/error.h"
#include "pipeline/faces/face_tools.h"
#include "pipeline/sources/own_masks.h"
#include "pipeline/step/views.h"
#include "steps/options/picture_options.h"
#include "steps/registry.h"
#include "vision/models/catalog.h"
#include "vision/picture/profiles.h"
#include "vision/segment/backdrop.h"
#include "vision/segment/islands.h"
#include "vision/segment/rescue.h"

namespace facemill::steps {
namespace {

const auto what_option = option::choice<face::What>(
    "--what", {{"person", face::What::person}, {"hair", face::What::hair}, {"parts", face::What::parts}},
    "What to mark", "person");
const auto keep_option = option::list({"--keep", "CLASS,...", "Make one mask of these classes"});
const auto cutout_option = option::flag("--cutout", "Write the picture, transparent outside the mask");
const auto background_option =
    colour_of({"--background", "blur|COLOUR|FILE", "Write the picture, with this outside the mask"});
const auto mask_option =
    option::text({"--mask", "DIR|TEMPLATE",
                  "Use your own masks or cut-outs, named like the photos, instead of a network's"});
const auto segmenter_option = option::text(
    {"--segmenter", "selfie|modnet|hair|mesh-parts|bisenet|selfie-multiclass|FILE",
     "The model, or its manifest: by --what, and modnet for cut-outs of people if it is installed"});

enum class Product : std::uint8_t { labels, mask, cutout, on_colour, on_blur, on_picture };

struct SegmentSettings {
  std::string model;
  std::string model_name;
  std::string close_up_model;  ///< For the people whom the first has lost.
  std::optional<pipeline::OwnMasks> own_masks;
  bool soft_alpha = false;  ///< The masks' edges are to be used as they are.
  bool of_people = false;
  Product product = Product::mask;
  face::ClassSet classes = face::foreground();
  picture::Colour colour = picture::transparent;
  std::string backdrop_path;
};

class Segment : public pipeline::Step {
 public:
  Segment(pipeline::Workbench& workbench, SegmentSettings settings)
      : workbench_(workbench), settings_(std::move(settings)), tools_(workbench.made<pipeline::FaceTools>()) {
    if (settings_.product != Product::on_picture) return;
    try {
      backdrop_ = workbench.load_picture(settings_.backdrop_path);
    } catch (const InputError& error) {
      throw UsageError(fmt::format("--background: {}", error.what()));
    }
  }

  void run(pipeline::Items items) override {
    const bool labels = settings_.product == Product::labels;
    const bool masks = labels || settings_.product == Product::mask;
    std::vector<Picture> made = settings_.own_masks ? load_masks(items) : find_masks(items, labels);
    const std::vector<pipeline::View*> views = views_of(items);
    if (!masks) made = separate(items, views, made);
    for (std::size_t i = 0; i < views.size(); ++i) {
      *views[i] = views[i]->derive(made[i]);
      views[i]->class_numbers = labels;
      views[i]->backdrop = settings_.product == Product::on_colour || settings_.product == Product::cutout
                               ? std::optional(settings_.colour)
                               : std::nullopt;
      if (masks) views[i]->content = pipeline::Content::mask;
      if (!masks && settings_.colour[3] < 1) views[i]->content = pipeline::Content::cutout;
    }
  }

 private:
  std::vector<Picture> find_masks(pipeline::Items items, bool labels) {
    std::vector<face::Scene> scenes;
    for (pipeline::Item* item : items) {
      if (item->record.failed()) continue;
      item->record.segmenter = settings_.model_name;
      for (const pipeline::View& view : item->views) scenes.push_back(scene_of(item->record, view));
    }
    face::Segmenter& segmenter = tools_.segmenter(settings_.model);
    return labels ? segmenter.labels(scenes) : segmenter.coverage(scenes, settings_.classes);
  }

  std::vector<Picture> load_masks(pipeline::Items items) const {
    std::vector<picture::Rendering> renderings;
    for (const pipeline::Item* item : items) {
      const picture::Layer mask = settings_.own_masks->load(workbench_, *item);
      for (const pipeline::View& view : item->views)
        renderings.push_back(
            {mask.through(view.from_source.inverse()), view.picture.pixels.size, picture::mask_format});
    }
    return picture::render(workbench_.backend(), renderings);
  }

  std::vector<Picture> separate(pipeline::Items items, const std::vector<pipeline::View*>& views,
                                const std::vector<Picture>& masks) {
    std::vector<face::Subject> subjects;
    subjects.reserve(views.size());
    for (const pipeline::View* view : views) subjects.push_back({view->picture, masks[subjects.size()]});
    const std::vector<face::Scene> scenes =
        settings_.of_people ? scenes_with_faces(items) : std::vector<face::Scene>();
    if (settings_.of_people) face::drop_islands(workbench_.backend(), subjects, scenes, face::Faceless::kept);
    if (!settings_.soft_alpha) face::refine_masks(workbench_.backend(), subjects);
    if (settings_.of_people) keep_people(items, scenes, subjects);
    if (settings_.product == Product::on_blur) return face::blur_backgrounds(workbench_.backend(), subjects);

    face::clean_edges(workbench_.backend(), subjects, !settings_.own_masks);
    std::vector<face::Staging> stagings;
    stagings.reserve(views.size());
    for (const pipeline::View* view : views) stagings.push_back(staging_of(*view, subjects[stagings.size()]));
    return face::stage(workbench_.backend(), stagings);
  }

  /// Each view with its record's faces. Where nobody has looked yet, it is searched, and the record stays as
  /// it is.
  std::vector<face::Scene> scenes_with_faces(pipeline::Items items) {
    std::vector<face::Scene> scenes, unsearched;
    std::vector<std::size_t> places;
    for (const pipeline::Item* item : items) {
      if (item->record.failed()) continue;
      for (const pipeline::View& view : item->views) {
        if (!item->record.faces && tools_.plan().has_detector) {
          places.push_back(scenes.size());
          unsearched.push_back({view.picture});
        }
        scenes.push_back(scene_of(item->record, view));
      }
    }
    if (!unsearched.empty()) tools_.search(unsearched, false);
    for (std::size_t i = 0; i < places.size(); ++i) scenes[places[i]] = std::move(unsearched[i]);
    return scenes;
  }

  /// Rejects a photo that would lose somebody, or come out blank. A clip needs all of its frames.
  void keep_people(pipeline::Items items, std::span<const face::Scene> scenes,
                   std::span<const face::Subject> subjects) {
    // Without a face, a mask of less is some object that the network has mistaken for a person.
    constexpr float least_filled = 0.05F;
    std::vector<Picture> masks;
    for (const face::Subject& subject : subjects) masks.push_back(subject.mask);
    const std::vector<face::Rescue> rescues =
        face::rescue_people(workbench_.backend(), tools_.segmenter(settings_.close_up_model), scenes, masks);
    auto rescue = rescues.begin();
    for (pipeline::Item* item : items) {
      Record& record = item->record;
      const std::size_t count = record.failed() ? 0 : item->views.size();
      for (const auto& [faces, lost, filled] : std::span(rescue, count)) {
        if (record.time) break;
        if (lost != 0)
          record.reject("loses_person", fmt::format("{}: {} of its {} faces would go with the background",
                                                    record.where(), lost, faces));
        if (faces == 0 && filled < least_filled)
          record.reject("no_person", record.where() + ": nobody was found to cut out");
      }
      rescue += static_cast<std::ptrdiff_t>(count);
    }
  }

  face::Staging staging_of(const pipeline::View& view, const face::Subject& subject) {
    PixelFormat format = view.picture.pixels.format;
    if (settings_.product != Product::on_picture) {
      const picture::Colour colour = colour_in(workbench_, view, settings_.colour);
      return {subject, picture::Layer::solid(colour), picture::format_with(format, colour)};
    }
    const PixelFormat other = backdrop_.pixels.format;
    format.channels = std::max(format.colour_channels(), other.colour_channels()) +
                      (format.has_alpha() || other.has_alpha() ? 1 : 0);
    auto& profiles = workbench_.shared<picture::Profiles>(workbench_.backend());
    const Affine to_backdrop = fit(backdrop_.pixels.size, view.picture.pixels.size, Fit::cover).map.inverse();
    return {subject, {profiles.in_colours_of(view.picture, backdrop_), to_backdrop}, format};
  }

  pipeline::Workbench& workbench_;
  SegmentSettings settings_;
  pipeline::FaceTools& tools_;
  Picture backdrop_;
};

/// The classes in --keep tell what to segment, if nothing else does.
face::What read_what(const Arguments& arguments) {
  if (arguments.given(what_option) || !arguments.given(keep_option)) return arguments[what_option];
  const std::vector<std::string> names = arguments[keep_option];
  const auto only = [&](std::string_view name) {
    return std::all_of(names.begin(), names.end(),
                       [&](const std::string& n) { return n == name || n == "background"; });
  };
  if (only("person")) return face::What::person;
  return only("hair") ? face::What::hair : face::What::parts;
}

Product read_product(const Arguments& arguments, const models::Manifest& manifest) {
  if (arguments.given(cutout_option) && arguments.given(background_option)) {
    throw UsageError("segment: give either --cutout or --background");
  }
  if (arguments.given(cutout_option)) return Product::cutout;
  if (arguments.given(background_option)) {
    const std::string text = arguments.spelled(background_option);
    if (text == "blur") return Product::on_blur;
    return names_a_file(text) ? Product::on_picture : Product::on_colour;
  }
  if (arguments.given(keep_option)) return Product::mask;
  if (arguments.given(what_option))
    return read_what(arguments) == face::What::parts ? Product::labels : Product::mask;
  const std::vector<std::string>& classes = manifest.output.classes;
  return classes.size() == 2 && (classes[1] == "person" || classes[1] == "hair") ? Product::mask
                                                                                 : Product::labels;
}

/// A cut-out needs a finer edge than a mask does.
std::string default_matter(face::What what, const pipeline::Installed& installed) {
  return what == face::What::person && installed.contains("modnet") ? "modnet"
                                                                    : face::default_segmenter(what);
}

pipeline::StepPlan plan_segment(const Arguments& arguments, const pipeline::FacePlan& faces) {
  const face::What what = read_what(arguments);
  const bool cuts_out = arguments.given(cutout_option) || arguments.given(background_option);
  if (arguments.given(mask_option) &&
      (arguments.given(what_option) || arguments.given(keep_option) || arguments.given(segmenter_option))) {
    throw UsageError("--mask replaces the network, so it cannot go with --what, --keep or --segmenter");
  }
  SegmentSettings settings{.model = arguments.given(segmenter_option) ? arguments[segmenter_option]
                                    : cuts_out                        ? default_matter(what, faces.installed)
                                                                      : face::default_segmenter(what)};
  const models::Manifest manifest = models::find_manifest(settings.model, models::Role::segmenter);
  settings.model_name = manifest.name;
  const bool needs_faces =
      !manifest.has_weights() || manifest.input.framing.around == models::Framing::Around::face;
  settings.product = read_product(arguments, manifest);
  if (what == face::What::hair) settings.classes = face::find_classes(manifest, {"hair"});
  if (arguments.given(keep_option)) settings.classes = face::find_classes(manifest, arguments[keep_option]);
  if (arguments.given(mask_option)) settings.own_masks.emplace(arguments[mask_option]);
  settings.soft_alpha = settings.own_masks || manifest.output.matte;
  settings.of_people =
      !settings.own_masks && manifest.output.classes.back() == "person" && !settings.classes[0];
  // MODNet fails on an enlarged person, and costs a hundred times as much.
  settings.close_up_model =
      settings.model == "modnet" && faces.installed.contains("selfie") ? "selfie" : settings.model;
  const bool makes_mask = settings.product == Product::mask || settings.product == Product::labels;
  if (!makes_mask && settings.product != Product::cutout) settings.colour = picture::white;
  if (settings.product == Product::on_colour) settings.colour = arguments[background_option];
  if (settings.product == Product::on_picture) settings.backdrop_path = arguments.spelled(background_option);

  pipeline::Content content = settings.colour[3] < 1 ? pipeline::Content::cutout : pipeline::Content::photo;
  if (makes_mask) content = pipeline::Content::mask;
  std::vector models{models::fingerprint(settings.model, models::Role::segmenter)};
  for (const std::string helper : {"hair", "facemesh-iris"}) {
    if (!manifest.has_weights() && faces.installed.contains(helper)) models.push_back(helper);
  }
  if (settings.own_masks) models.clear();
  // A network gives a mask even where no face is found; the mesh cannot.
  return {.makes = pipeline::StepPlan::Makes::per_view,
          .content = content,
          .faces = needs_faces ? std::optional(pipeline::FaceNeeds{.is_optional = manifest.has_weights()})
                               : std::nullopt,
          .models = models,
          .cpu_seconds = settings.own_masks ? 0 : models::cpu_seconds(settings.model),
          .start = pipeline::starter<Segment>(settings)};
}

}  // namespace

StepType segment_step() {
  return {
      .usage =
          {.name = "segment",
           .summary = "Make masks, cut-outs and new backgrounds",
           .description =
               "A mask has the size of its picture. Person, hair and --keep masks run from 0 to 255. "
               "A parts mask holds class numbers, 0 to 18: background, skin, nose, glasses, l_eye, r_eye, "
               "l_brow, r_brow, l_ear, r_ear, mouth, u_lip, l_lip, hair, hat, earring, necklace, neck and "
               "cloth. A model with classes of its own writes their numbers.\n"
               "The default parts are drawn from the face mesh, which does not see what covers a face. "
               "For learned ones, fetch bisenet and name it as --segmenter.",
           .options = {what_option, keep_option, cutout_option, background_option, mask_option,
                       segmenter_option},
           .examples = {{"Person masks", "facemill segment samples/ -o masks/"},
                        {"A mask of the lips", "facemill segment samples/ --keep u_lip,l_lip -o lips/"},
                        {"Portraits on white", "facemill segment samples/ --background white -o white/"}}},
      .plan = plan_segment};
}

}  // namespace facemill::steps
