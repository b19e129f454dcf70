#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "core/boxes.h"
#include "core/error.h"
#include "core/system/file.h"
#include "pipeline/faces/selection.h"
#include "pipeline/step/crops.h"
#include "pipeline/step/views.h"
#include "steps/options/picture_options.h"
#include "steps/registry.h"
#include "vision/face/alignment.h"

namespace facemill::steps {
namespace {

using picture::Padding;
using Detail = pipeline::FaceNeeds::Detail;

constexpr std::size_t max_layout_bytes = 1 << 20;

const auto template_option =
    option::text({"--template", "ffhq|arcface|dlib|FILE", "Where the face lies in the crop", "ffhq"});
const auto align_size_option =
    option::size({"--size", "WxH|N", "In pixels: 512, but 112 for arcface and a file's own size"});
const auto align_pad_option =
    padding_of("What shows beyond the photo: blur for ffhq, and black for the others");

enum class Template : std::uint8_t { ffhq, arcface, dlib, file };

constexpr std::array<Keyword<Template>, 3> templates{
    {{"ffhq", Template::ffhq}, {"arcface", Template::arcface}, {"dlib", Template::dlib}}};

struct AlignSettings {
  face::Filters filters;
  Template kind = Template::file;
  face::Layout layout;  ///< Of a file.
  Size size;
  ops::Filter filter;
  Padding padding;  ///< In sRGB.

  bool needs_contours() const { return kind == Template::dlib || layout.points.size() == 68; }

  /// Nothing if the face's landmarks cannot give the points that the template needs.
  std::optional<Affine> matrix(const face::Face& face) const {
    if (needs_contours()) {
      const std::vector<Point> points = face::ibug_points(face);
      if (points.empty()) return {};
      return kind == Template::dlib ? face::align_dlib(points, size) : face::align_to(layout, points, size);
    }
    const std::optional<face::FivePoints> points = face::five_points(face);
    if (!points) return {};
    if (kind == Template::file) return face::align_to(layout, *points, size);
    return kind == Template::ffhq ? face::align_ffhq(*points, size) : face::align_arcface(*points, size);
  }
};

class Align : public pipeline::Step {
 public:
  Align(pipeline::Workbench& workbench, AlignSettings settings)
      : workbench_(workbench), settings_(std::move(settings)) {}

  void run(pipeline::Items items) override {
    check_size(workbench_, settings_.size);
    for (pipeline::Item* item : items) {
      if (item->record.failed()) continue;
      for (FaceRecord& face : item->record.faces.value()) {
        place_crop(*item, face, settings_.matrix(face), settings_.size, settings_.padding);
      }
      pipeline::filter_crops(item->record, settings_.filters);
    }
    cut_crops(workbench_, items, settings_.filter, settings_.padding);
  }

 private:
  pipeline::Workbench& workbench_;
  AlignSettings settings_;
};

face::Layout parse_layout(ByteView text) {
  const auto json = nlohmann::json::parse(text);
  if (json.value("v", 1) != 1) throw Error("its version is not 1");
  const auto [width, height] = json.at("size").get<std::array<int, 2>>();
  face::Layout layout{.size = {width, height}};
  for (const auto [x, y] : json.at("points").get<std::vector<std::array<float, 2>>>())
    layout.points.push_back({x, y});
  if (std::min(width, height) < 1 || std::max(width, height) > max_side)
    throw Error("its size is not 1 to 65,500");
  if (layout.points.size() != 5 && layout.points.size() != 68) throw Error("it has neither 5 nor 68 points");
  if (!(bounds_of(layout.points).area() > 0)) throw Error("its points span no area");
  return layout;
}

face::Layout read_layout(const std::string& path) {
  try {
    return parse_layout(read_file(path, max_layout_bytes));
  } catch (const InputError& error) {
    throw UsageError(fmt::format("--template: {}", error.what()));
  } catch (const std::exception& error) {
    throw UsageError(fmt::format(
        R"(--template: {} is not like {{"size": [W, H], "points": [[x, y], ...]}}: {})", path, error.what()));
  }
}

pipeline::StepPlan plan_align(const Arguments& arguments, const pipeline::FacePlan& faces) {
  AlignSettings settings{
      .filters = faces.options.filters, .size = {512, 512}, .filter = arguments[filter_option]};
  if (const std::string name = arguments[template_option]; names_a_file(name)) {
    settings.layout = read_layout(name);
    settings.size = settings.layout.size;
  } else if (const std::optional<Template> kind = value_of(templates, name)) {
    settings.kind = *kind;
  } else {
    arguments.refuse(template_option, template_option.value);
  }
  if (settings.kind == Template::arcface) settings.size = {112, 112};
  if (settings.kind == Template::ffhq) settings.padding.kind = Padding::Kind::blur;
  if (arguments.given(align_size_option)) settings.size = arguments[align_size_option];
  if (arguments.given(align_pad_option)) settings.padding = arguments[align_pad_option];
  return {.makes = pipeline::StepPlan::Makes::per_face,
          .faces = pipeline::FaceNeeds{settings.needs_contours() ? Detail::contours : Detail::five_points},
          .start = pipeline::starter<Align>(settings)};
}

}  // namespace

StepType align_step() {
  return {
      .usage =
          {.name = "align",
           .summary = "Cut one upright crop per face",
           .description =
               "Each crop is resampled once, with a filter that widens as it shrinks. The record gives the "
               "matrix from photo to crop, which composite uses to paste an edited crop back.\n"
               "A template FILE is JSON such as {\"v\": 1, \"size\": [112, 112], \"points\": [[38, 52], "
               "...]}, with the places of the 5 key points or the 68 landmarks.",
           .options = {template_option, align_size_option, align_pad_option, filter_option},
           .examples = {{"Crops like those of FFHQ", "facemill align samples/ -o crops/"},
                        {"Inputs for a recognition network",
                         "facemill align samples/ --template arcface -o ids/"},
                        {"Only faces with enough pixels and room",
                         "facemill align samples/ --size 256 --max-upscale 1.5 --max-padded 0.1 -o good/"}}},
      .plan = plan_align};
}

}  // namespace facemill::steps
