#include <fmt/format.h>

#include "core/boxes.h"
#include "core/error.h"
#include "pipeline/faces/covers.h"
#include "pipeline/faces/face_tools.h"
#include "pipeline/step/views.h"
#include "steps/draw_sheet.h"
#include "steps/options/cover_options.h"
#include "steps/registry.h"
#include "vision/picture/blend.h"
#include "vision/picture/lettering.h"

namespace facemill::steps {
namespace {

using picture::Colour;
using picture::Figure;

const auto scores_option = option::flag("--scores", "Write each face's score beside its id");
const auto cover_option =
    option::flag("--cover", "Shade what redact would hide, after a search like its own");
const auto sheet_option = option::flag("--sheet", "Make contact sheets across all inputs");
const auto grid_option =
    option::size({"--grid", "WxH|N",
                  "Columns and rows on each sheet in a folder; one file grows to hold every cell", "8x8"});
const auto cell_option = option::integer({"--cell", "PX", "The width of a sheet's cells", "192"}, 32, 2048);

constexpr Colour box_colour{0.2F, 0.9F, 0.4F, 1};
constexpr Colour cover_colour{1, 0.1F, 0.3F, 1};
constexpr float cover_opacity = 0.45F;
constexpr Colour landmark_colour{0.2F, 0.85F, 1, 1};
constexpr Colour keypoint_colour{1, 0.85F, 0.1F, 1};

/// iBUG's jaw, brows, nose, eyes and lips.
struct Contour {
  int first;
  int last;
  bool closed;
};
constexpr std::array<Contour, 9> ibug_contours{{{0, 16, false},
                                                {17, 21, false},
                                                {22, 26, false},
                                                {27, 30, false},
                                                {31, 35, false},
                                                {36, 41, true},
                                                {42, 47, true},
                                                {48, 59, true},
                                                {60, 67, true}}};

template <class T>
void append(std::vector<T>& to, const std::vector<T>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

Figure line(std::vector<Point> points, bool closed, const Colour& colour, float width) {
  if (closed) points.push_back(points.front());
  return {.points = std::move(points), .colour = colour, .filled = false, .radius = width / 2};
}

std::vector<Figure> point_figures(const face::Face& face, const Affine& map, float pen) {
  std::vector<Point> points;
  for (const face::Landmark& landmark : face.landmarks) points.push_back(map(landmark.point()));
  std::vector<Figure> figures;
  if (points.size() == 68) {
    for (const auto [first, last, closed] : ibug_contours) {
      figures.push_back(
          line({points.begin() + first, points.begin() + last + 1}, closed, landmark_colour, pen / 2));
    }
  }
  const float dot = pen * (points.size() > 68 ? 0.8F : points.size() == 68 ? 1.4F : 2.4F);
  for (const Point point : points) figures.push_back(line({point}, false, landmark_colour, dot));
  if (points.empty()) {
    for (const Point point : face.keypoints)
      figures.push_back(line({map(point)}, false, keypoint_colour, 2.4F * pen));
  }
  return figures;
}

/// A tab above a face's box, moved into the picture if need be.
std::vector<Figure> tab_figures(const std::string& text, const Box& box, Size picture, float pen) {
  const float height = std::max(7.F, 6 * pen);
  const float margin = height / 3;
  Box tab{0, 0, static_cast<float>(text.size()) * picture::letter_pitch(height) + 1.3F * margin,
          height + 2 * margin};
  tab.x = std::max(std::min(box.x - pen / 2, static_cast<float>(picture.width) - tab.width), -0.5F);
  tab.y = std::max(box.y - tab.height, -0.5F);
  std::vector<Figure> figures{{corners_of(tab), box_colour}};
  append(figures, picture::lettering(text, {tab.x + margin, tab.y + margin}, height, picture::black));
  return figures;
}

/// A face's own crop needs no box to tell which face is meant.
std::vector<Figure> face_figures(const face::Face& face, const pipeline::View& view, bool with_score) {
  const std::vector<Point> corners = corners_of(face.box, view.from_source);
  const float pen = std::max(1.F, std::sqrt(face.box.area()) * view.from_source.scale() / 70);
  std::vector<Figure> figures = point_figures(face, view.from_source, pen);
  if (view.face) return figures;
  figures.push_back(line(corners, true, box_colour, pen));
  const std::string text =
      with_score && face.score ? fmt::format("{}: {:.2f}", face.id, *face.score) : std::to_string(face.id);
  append(figures, tab_figures(text, bounds_of(corners), view.picture.pixels.size, pen));
  return figures;
}

struct DrawSettings {
  bool scores = false;
  std::optional<pipeline::CoverStyle> cover;
};

class Overlay : public pipeline::Step {
 public:
  Overlay(pipeline::Workbench& workbench, DrawSettings settings)
      : workbench_(workbench),
        settings_(std::move(settings)),
        tools_(workbench.made<pipeline::FaceTools>()) {}

  void run(pipeline::Items items) override {
    const std::vector<pipeline::Covering> coverings =
        settings_.cover ? plan_covers(workbench_.backend(), tools_, items, *settings_.cover)
                        : std::vector<pipeline::Covering>();
    show_classes(workbench_.backend(), items);
    make_canvases(views_of(items));
    shade(coverings);
    std::vector<picture::Painting> paintings;
    for (pipeline::Item* item : items) {
      for (const pipeline::View& view : item->views) {
        std::vector<Figure> figures;
        for (const FaceRecord* face : faces_in(item->record, view))
          append(figures, face_figures(*face, view, settings_.scores));
        for (Figure& figure : figures) figure.colour = colour_in(workbench_, view, figure.colour);
        paintings.push_back({view.picture, std::move(figures)});
      }
    }
    picture::paint(workbench_.backend(), paintings);
  }

 private:
  void shade(const std::vector<pipeline::Covering>& coverings) const {
    Backend& backend = workbench_.backend();
    std::vector<picture::Painting> paintings;
    std::vector<picture::Blending> erasures;
    std::vector<picture::Blending> shadings;
    for (const auto& [view, covers, spared] : coverings) {
      picture::Painting& painting =
          paintings.emplace_back(picture::Painting{picture::empty_mask(backend, view->picture.pixels.size)});
      for (const pipeline::Cover& cover : covers) {
        painting.figures.push_back({.points = corners_of({0, 0, 1, 1}, cover.shape),
                                    .colour = {cover_opacity, cover_opacity, cover_opacity, 1},
                                    .softness = 0});
      }
      if (spared.owner)
        erasures.push_back(
            {painting.canvas, picture::Layer::solid(picture::black), picture::Layer::exact(spared)});
      shadings.push_back({view->picture, picture::Layer::solid(colour_in(workbench_, *view, cover_colour)),
                          picture::Layer::exact(painting.canvas)});
    }
    picture::paint(backend, paintings);
    picture::blend(backend, erasures);
    picture::blend(backend, shadings);
  }

  /// Replaces each view by a copy in colour. A grey profile says nothing about colours, so grey turns sRGB.
  void make_canvases(const std::vector<pipeline::View*>& views) const {
    std::vector<picture::Rendering> renderings;
    for (const pipeline::View* view : views) {
      const Pixels& pixels = view->picture.pixels;
      renderings.push_back({picture::Layer::exact(view->picture), pixels.size,
                            picture::format_with(pixels.format, box_colour),
                            pixels.format.colour_channels() == 1});
    }
    const std::vector<Picture> canvases = picture::render(workbench_.backend(), renderings);
    for (std::size_t i = 0; i < views.size(); ++i) {
      pipeline::View& view = *views[i] = views[i]->derive(canvases[i]);
      if (view.content == pipeline::Content::mask) view.content = pipeline::Content::cutout;
      if (renderings[i].to_srgb) view.hints.keep_profile = false;
    }
  }

  pipeline::Workbench& workbench_;
  DrawSettings settings_;
  pipeline::FaceTools& tools_;
};

pipeline::StepPlan plan_draw(const Arguments& arguments, const pipeline::FacePlan& faces) {
  DrawSettings settings{arguments.given(scores_option)};
  if (arguments.given(cover_option)) settings.cover = read_cover_style(arguments, faces);
  for (const OptionInfo& option : cover_options()) {
    if (arguments.given(option) && !settings.cover)
      throw UsageError(fmt::format("{} needs --cover", option.name));
  }
  if (arguments.given(sheet_option) && (settings.cover || settings.scores))
    throw UsageError("draw first, and then make the sheet, as in 'draw --cover + draw --sheet'");
  pipeline::StepPlan plan{.makes = pipeline::StepPlan::Makes::per_view,
                          .faces = pipeline::FaceNeeds{},
                          .start = pipeline::starter<Overlay>(settings)};
  if (settings.cover) plan.faces->spared = settings.cover->spared;
  if (arguments.given(sheet_option)) {
    plan.makes = pipeline::StepPlan::Makes::cells;
    plan.sheet = arguments[grid_option];
    plan.start = pipeline::starter<SheetCells>(arguments[cell_option]);
  } else if (arguments.given(grid_option) || arguments.given(cell_option)) {
    throw UsageError("--grid and --cell need --sheet");
  }
  return plan;
}

}  // namespace

StepType draw_step() {
  return {
      .usage =
          {.name = "draw",
           .summary = "Draw faces' boxes and points, or a contact sheet",
           .description =
               "Draws what the record holds of each face: its box and id, and its landmarks or key points.\n"
               "A contact sheet has a captioned cell for each picture that the chain has made, or, if it has "
               "made none, for each face.",
           .options = Options{scores_option, cover_option} + cover_options() +
                      Options{sheet_option, grid_option, cell_option},
           .examples = {{"See the landmarks", "facemill landmarks samples/ + draw -o drawn/"},
                        {"Review a data set's crops",
                         "facemill align samples/ + draw --sheet -o sheet.jpg"}}},
      .face_defaults = {{"--search", "thorough"}},
      .defaults_flag = &cover_option,
      .plan = plan_draw};
}

}  // namespace facemill::steps
