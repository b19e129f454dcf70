#include "core/boxes.h"
#include "core/error.h"
#include "pipeline/faces/face_tools.h"
#include "pipeline/step/views.h"
#include "steps/registry.h"
#include "vision/portrait/focus.h"

namespace facemill::steps {
namespace {

const auto size_option = option::size({"--size", "WxH|N", "The size in pixels; N is NxN"});
const auto fit_option = fit_of("What to do where the shapes differ", "contain");
const auto pad_option = colour_of({"--pad", "COLOUR", "What --fit pad fills with", "black"});

const auto focus_option = option::choice<bool>("--focus", {{"centre", false}, {"faces", true}},
                                               "What --fit cover keeps in the frame", "centre");

struct Settings {
  Size size;
  Fit fit;
  ops::Filter filter;
  picture::Colour padding;
  std::optional<face::Options> focus;
};

class Resize : public pipeline::Step {
 public:
  Resize(pipeline::Workbench& workbench, Settings settings)
      : workbench_(workbench), settings_(std::move(settings)) {}

  void run(pipeline::Items items) override {
    if (settings_.focus) FaceTools::of(workbench_, *settings_.focus).ensure(items, Needs::box);
    const std::vector<pipeline::View*> views = views_of(items);
    const std::vector<Fitted> fits = fits_of(items);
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
  std::vector<Fitted> fits_of(pipeline::Items items) const {
    std::vector<Fitted> fits;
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
  Settings settings_;
};

pipeline::StepPlan plan(const Arguments& arguments) {
  Settings settings{arguments[size_option], arguments[fit_option], arguments[filter_option],
                    arguments[pad_option]};
  if (arguments.given(pad_option) && settings.fit != Fit::pad) throw UsageError("--pad needs --fit pad");
  if (arguments[focus_option] && settings.fit != Fit::cover)
    throw UsageError("--focus faces needs --fit cover");
  if (arguments[focus_option]) settings.focus = read_face_options(arguments);
  // A photo without a face is resized all the same, so the step does not count as using faces.
  return {.makes = pipeline::StepPlan::Makes::per_view,
          .models = settings.focus ? face_models(*settings.focus) : "",
          .start = starter<Resize>(settings)};
}

}  // namespace

StepType resize_step() {
  return {.usage = {.name = "resize",
                    .summary = "Resize pictures, filtered",
                    .description =
                        "contain fits the picture inside the size, cover fills the size and trims what "
                        "is over, pad fits it inside and fills the rest, and stretch ignores its shape.\n"
                        "Depth, alpha and colour profile are kept.",
                    .options = {size_option, fit_option, focus_option, filter_option, pad_option},
                    .examples = {{"Thumbnails of at most 256 pixels",
                                  "facemill resize samples/ --size 256 -o small/"},
                                 {"Square thumbnails that keep the faces",
                                  "facemill resize samples/ --size 200 --fit cover --focus faces -o thumbs/"},
                                 {"Squares, padded with white",
                                  "facemill resize samples/ --size 224 --fit pad --pad white -o square/"}}},
          .plan = plan};
}

}  // namespace facemill::steps
