#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <cmath>
#include <string>
#include <vector>

#include "core/error.h"
#include "core/text.h"
#include "pipeline/records/json.h"
#include "pipeline/step/views.h"
#include "steps/registry.h"
#include "vision/face/applied.h"
#include "vision/picture/profiles.h"

namespace facemill::steps {
namespace {

const auto model_option = option::text({"--model", "FILE", "A manifest with the role values or picture"});

struct ApplySettings {
  std::string model;
  models::Role role = models::Role::values;
  bool frames_faces = false;
};

/// A lone number, an object by label, or an array.
nlohmann::json json_of(const face::AppliedNetwork::Value& value) {
  nlohmann::json numbers;
  for (std::size_t i = 0; i < value.numbers.size(); ++i) {
    if (!std::isfinite(value.numbers[i]))
      throw InputError("no_values", fmt::format("the network's {} is not finite", value.named->name));
    (value.named->labels.empty() ? numbers[i] : numbers[value.named->labels[i]]) =
        nlohmann::json::parse(fmt::format("{:.6g}", value.numbers[i]));
  }
  return numbers.is_array() && numbers.size() == 1 ? numbers[0] : numbers;
}

class Apply : public pipeline::Step {
 public:
  Apply(pipeline::Workbench& workbench, ApplySettings settings)
      : workbench_(workbench),
        settings_(std::move(settings)),
        network_(workbench.backend(), models::load_model(settings_.model, settings_.role)) {}

  void run(pipeline::Items items) override {
    settings_.role == models::Role::values ? note_values(items) : replace_pictures(items);
  }

 private:
  void note_values(pipeline::Items items) {
    std::vector<face::Scene> scenes;
    std::vector<UnknownFields*> homes;
    for (pipeline::Item* item : items) {
      for (const pipeline::View& view : item->views) {
        if (!settings_.frames_faces && !view.face) {
          scenes.push_back({view.picture});
          homes.push_back(&item->record.unknown);
          continue;
        }
        for (FaceRecord* face : faces_in(item->record, view)) {
          scenes.push_back({view.picture, view.from_source, {*face}});
          homes.push_back(&face->unknown);
        }
      }
    }
    const auto all = network_.values_of(scenes);
    for (std::size_t i = 0; i < all.size(); ++i) {
      nlohmann::json values;
      for (const face::AppliedNetwork::Value& value : all[i])
        values[as_utf8(value.named->name)] = json_of(value);
      *homes[i] = with_members(*homes[i], "values", values.dump());
    }
  }

  void replace_pictures(pipeline::Items items) {
    const std::vector<pipeline::View*> views = views_of(items);
    std::vector<face::Scene> scenes;
    for (const pipeline::View* view : views) scenes.push_back({view->picture});
    const std::vector<Picture> made = network_.pictures_of(scenes, workbench_.max_pixels());
    for (std::size_t i = 0; i < views.size(); ++i) {
      pipeline::View& view = *views[i];
      // Back in the photo's colours, so that it can be pasted. A grey profile cannot hold colours.
      const bool stays_srgb =
          view.picture.pixels.format.colour_channels() != made[i].pixels.format.colour_channels();
      const Picture picture = stays_srgb ? made[i]
                                         : workbench_.shared<picture::Profiles>(workbench_.backend())
                                               .in_colours_of(view.picture, made[i]);
      view = view.derive(picture, Affine::stretching(view.picture.pixels.size, picture.pixels.size));
      view.hints.keep_profile &= !stays_srgb;
    }
  }

  pipeline::Workbench& workbench_;
  ApplySettings settings_;
  face::AppliedNetwork network_;
};

pipeline::StepPlan plan_apply(const Arguments& arguments, const pipeline::FacePlan& /*faces*/) {
  const std::string model = arguments[model_option];
  const models::Manifest manifest = models::find_manifest(model);
  const bool makes_pictures = manifest.role == models::Role::picture;
  if (!makes_pictures && manifest.role != models::Role::values)
    arguments.refuse(model_option, "a manifest with the role values or picture");
  const ApplySettings settings{model, manifest.role,
                               manifest.input.framing.around == models::Framing::Around::face};
  if (makes_pictures && settings.frames_faces)
    throw UsageError(
        fmt::format("{} makes pictures, so it cannot frame faces itself; put 'align +' before apply", model));
  return {.makes = makes_pictures ? pipeline::StepPlan::Makes::per_view : pipeline::StepPlan::Makes::nothing,
          .faces = settings.frames_faces ? std::optional(pipeline::FaceNeeds{}) : std::nullopt,
          .models = {models::fingerprint(model, manifest.role)},
          .cpu_seconds = models::cpu_seconds(model),
          .start = pipeline::starter<Apply>(settings)};
}

}  // namespace

StepType apply_step() {
  return {.usage = {.name = "apply",
                    .summary = "Run your own network on each picture or crop",
                    .description =
                        "A classifier's or a regressor's outputs go into the values of the record, or after "
                        "align into those of the face. A restorer's or an upscaler's picture is passed on.",
                    .options = {model_option},
                    .examples =
                        {{"Restore every face of each photo",
                          "facemill align samples/ + apply --model restorer.json + composite -o restored/"},
                         {"Numbers for each face",
                          "facemill align samples/ --size 224 + apply --model age.json"}}},
          .plan = plan_apply};
}

}  // namespace facemill::steps
