#include "core/boxes.h"
#include "core/error.h"
#include "pipeline/faces/face_tools.h"
#include "pipeline/step/views.h"
#include "steps/options/picture_options.h"
#include "steps/registry.h"
#include "vision/portrait/focus.h"

namespace facemill::steps {
namespace {

const auto resize_size_option = option::size({"--size", "WxH|N", "The size in pixels; N is NxN"});
const auto resize_fit_option = fit_of("What to do where the shapes differ", "contain");
const auto resize_pad_option = colour_of({"--pad", "COLOUR", "What --fit pad fills with", "black"});

const auto focus_option = option::choice<bool>("--focus", {{"centre", false}, {"faces", true}},
                                               "What --fit cover keeps in the frame", "centre");

struct ResizeSettings {
  Size size;
  Fit fit;
  ops::Filter filter;
  picture::Colour padding;
  bool focus = false;
};

class Resize : public pipeline::Step {
 public:
  Resize(pipeline::Workbench& workbench, const ResizeSettings& settings)
      : workbench_(workbench), settings_(settings) {}

  void run(pipeline::Items items) override {
    const std::vector<pipeline::View*> views = views_of(items);
    const std::vector<pipeline::Fitted> fits = fits_of(items);
    std::vector<Affine> maps;
    std::vector<picture::Rendering> renderings;
    for (const pipeline::View* view : views) {
      const auto [size, map] = fits[maps.size()];
      check_size(workbench_, size);
      const picture::Colour padding = colour_in(workbench_, *view, settings_.padding);
      maps.push_back(map);
      renderings.push_back(
          {{view->picture, map.inverse(), filter_for(*view, settings_.filter), ops::Border::skip, padding},
           size,
           picture::format_with(view->picture.pixels.format, padding)});
    }
    const std::vector<Picture> results = picture::render(workbench_.backend(), renderings);
    for (std::size_t i = 0; i < views.size(); ++i) *views[i] = views[i]->derive(results[i], maps[i]);
  }

 private:
  std::vector<pipeline::Fitted> fits_of(pipeline::Items items) const {
    std::vector<pipeline::Fitted> fits;
    for (const pipeline::Item* item : items) {
      if (item->record.failed()) continue;
      for (const pipeline::View& view : item->views) {
        const Size size = view.picture.pixels.size;
        auto& [result, map] = fits.emplace_back(fit(size, settings_.size, settings_.fit));
        if (!settings_.focus) continue;
        const Box window = bounds_of(corners_of(frame_of(result), map.inverse()));
        const Box slid =
            portrait::focused(window, size, scene_of(item->record, view).faces, view.from_source);
        map = map * Affine::translation(window.centre() - slid.centre());
      }
    }
    return fits;
  }

  pipeline::Workbench& workbench_;
  ResizeSettings settings_;
};

pipeline::StepPlan plan_resize(const Arguments& arguments, const pipeline::FacePlan& /*faces*/) {
  ResizeSettings settings{arguments[resize_size_option], arguments[resize_fit_option],
                          arguments[filter_option], arguments[resize_pad_option], arguments[focus_option]};
  if (arguments.given(resize_pad_option) && settings.fit != Fit::pad)
    throw UsageError("--pad needs --fit pad");
  if (arguments[focus_option] && settings.fit != Fit::cover)
    throw UsageError("--focus faces needs --fit cover");
  return {.makes = pipeline::StepPlan::Makes::per_view,
          .faces = settings.focus ? std::optional(pipeline::FaceNeeds{.is_optional = true}) : std::nullopt,
          .start = pipeline::starter<Resize>(settings)};
}

}  // namespace

StepType resize_step() {
  return {
      .usage =
          {.name = "resize",
           .summary = "Resize pictures, filtered",
           .description = "contain fits the picture inside the size, cover fills the size and trims what "
                          "is over, pad fits it inside and fills the rest, and stretch ignores its shape.\n"
                          "Depth, alpha and colour profile are kept.",
           .options = {resize_size_option, resize_fit_option, focus_option, filter_option, resize_pad_option},
           .examples = {{"Thumbnails of at most 256 pixels", "facemill resize samples/ --size 256 -o small/"},
                        {"Square thumbnails that keep the faces",
                         "facemill resize samples/ --size 200 --fit cover --focus faces -o thumbs/"},
                        {"Squares, padded with white",
                         "facemill resize samples/ --size 224 --fit pad --pad white -o square/"}}},
      .plan = plan_resize};
}

}  // namespace facemill::steps
