#include "ops/picture/warp.h"
#include "pipeline/step/views.h"
#include "steps/options/picture_options.h"
#include "steps/registry.h"

namespace facemill::steps {
namespace {

using Order = ops::Normalisation::Order;

const auto normalize_size_option =
    option::size({"--size", "WxH|N", "Resize first; otherwise each picture keeps its size"});
const auto normalize_fit_option = fit_of("As in resize", "stretch");
const auto mean_option =
    option::numbers({"--mean", "M|M,M,M", "For all channels, or for each in the tensor's order", "0"});
const auto std_option = option::numbers({"--std", "S|S,S,S", "Likewise", "1"});
const auto planar_option =
    option::choice<bool>("--layout", {{"nchw", true}, {"nhwc", false}}, "The order of the axes", "nchw");
const auto type_option = option::choice<DataType>("--dtype", {{"f32", DataType::f32}, {"f16", DataType::f16}},
                                                  "The type of the numbers", "f32");
const auto order_option =
    option::choice<Order>("--channels", {{"rgb", Order::rgb}, {"bgr", Order::bgr}, {"gray", Order::grey}},
                          "The channels, in order", "rgb");

struct NormalizeSettings {
  std::optional<Size> size;
  Fit fit;
  ops::Filter filter;
  PixelFormat format;
  ops::Normalisation normalisation;
};

class Normalize : public pipeline::Step {
 public:
  Normalize(pipeline::Workbench& workbench, const NormalizeSettings& settings)
      : workbench_(workbench), settings_(settings) {}

  void run(pipeline::Items items) override {
    const std::vector<pipeline::View*> views = views_of(items);
    std::vector<pipeline::View> tensors;
    std::vector<ops::Warp> jobs;
    for (const pipeline::View* view : views) {
      const Size own = view->picture.pixels.size;
      const auto [size, map] = fit(own, settings_.size.value_or(own), settings_.fit);
      check_size(workbench_, size);
      tensors.push_back(tensor_view(*view, size, map));
      jobs.push_back({.target = tensors.back().picture.pixels,
                      .source = view->picture.pixels,
                      .to_source = map.inverse(),
                      .filter = size == own ? ops::Filter::nearest : filter_for(*view, settings_.filter),
                      .border = ops::Border::skip,
                      .to_srgb = view->picture.to_srgb,
                      .normalise = true,
                      .normalisation = settings_.normalisation});
    }
    workbench_.backend().run(jobs);
    for (std::size_t i = 0; i < views.size(); ++i) *views[i] = std::move(tensors[i]);
  }

 private:
  pipeline::View tensor_view(const pipeline::View& view, Size size, const Affine& map) const {
    pipeline::View tensor = view.derive(workbench_.backend().allocate(size, settings_.format), map);
    const int channels = settings_.format.channels;
    tensor.content = pipeline::Content::tensor;
    tensor.shape = settings_.normalisation.planar ? Shape{channels, size.height, size.width}
                                                  : Shape{size.height, size.width, channels};
    return tensor;
  }

  pipeline::Workbench& workbench_;
  NormalizeSettings settings_;
};

std::vector<float> per_channel(const Arguments& arguments, const Option<std::vector<float>>& option,
                               std::size_t channels) {
  std::vector<float> values = arguments[option];
  if (values.size() != 1 && values.size() != channels) {
    arguments.refuse(option, channels == 1 ? "one number" : "one number, or three between commas");
  }
  values.resize(channels, float{values.front()});
  return values;
}

pipeline::StepPlan plan_normalize(const Arguments& arguments, const pipeline::FacePlan& /*faces*/) {
  const auto order = arguments[order_option];
  const int channels = order == Order::grey ? 1 : 3;
  NormalizeSettings settings{.fit = arguments[normalize_fit_option],
                             .filter = arguments[filter_option],
                             .format = {channels, arguments[type_option]},
                             .normalisation = {.order = order, .planar = arguments[planar_option]}};
  settings.size = arguments.if_given(normalize_size_option);
  const std::vector<float> mean = per_channel(arguments, mean_option, channels);
  const std::vector<float> deviation = per_channel(arguments, std_option, channels);
  for (int c = 0; c < channels; ++c) {
    if (!(deviation[c] > 0)) arguments.refuse(std_option, "numbers above 0");
    settings.normalisation.scale[c] = 1 / deviation[c];
    settings.normalisation.offset[c] = -mean[c] / deviation[c];
  }
  return {.makes = pipeline::StepPlan::Makes::per_view,
          .content = pipeline::Content::tensor,
          .start = pipeline::starter<Normalize>(settings)};
}

}  // namespace

StepType normalize_step() {
  return {
      .usage =
          {.name = "normalize",
           .summary = "Write float tensors as .npy",
           .description =
               "Each number is (v / 255 - mean) / std, where v is sRGB on white; 16-bit pictures keep "
               "their precision.\n"
               "-o FILE.npy stacks all tensors in record order, and a folder gets a file for each.",
           .options = {normalize_size_option, normalize_fit_option, filter_option, mean_option, std_option,
                       planar_option, type_option, order_option},
           .examples = {{"Aligned faces from -1 to 1, in one array",
                         "facemill align samples/ --size 256 + normalize --mean 0.5 --std 0.5 -o faces.npy"},
                        {"Whole photos for an ImageNet network",
                         "facemill normalize samples/ --size 224 --fit cover --mean 0.485,0.456,0.406 "
                         "--std 0.229,0.224,0.225 -o photos.npy"}}},
      .plan = plan_normalize};
}

}  // namespace facemill::steps
