#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/boxes.h"
#include "core/error.h"
#include "core/text.h"
#include "pipeline/step/views.h"
#include "steps/options/paper.h"
#include "steps/registry.h"
#include "vision/picture/blend.h"
#include "vision/picture/paint.h"
#include "vision/portrait/composition.h"

namespace facemill::steps {
namespace {

// In inches.
constexpr float gap = 2 / portrait::mm_an_inch;
constexpr float photo_paper_margin = 3 / portrait::mm_an_inch;
constexpr float office_paper_margin = 8 / portrait::mm_an_inch;

std::optional<Point> parse_paper(std::string_view text) {
  const std::string name = lower_case(text);
  return parse_paper_size(name == "a4" ? "210x297mm" : name == "letter" ? "8.5x11in" : name);
}

const Option<Point> paper_option{
    {"--paper", "4x6in|a4|letter|WxH", "The paper's name, or its size in mm, cm or in", "4x6in"},
    parse_paper,
    "a4, letter, or a size such as 4x6in or 10x15cm"};
const auto copies_option =
    option::integer({"--copies", "N", "How many to print; by default as many as fit"}, 1, 10'000);

struct PrintSettings {
  Point paper;
  std::optional<int> copies;
};

/// In pixels.
struct Sheet {
  Size size;
  Size photo;
  int spacing = 0;
  Size grid;

  Sheet(Point paper, Size picture, float dpi)
      : size{in_pixels(paper.x, dpi), in_pixels(paper.y, dpi)}, photo(picture), spacing(in_pixels(gap, dpi)) {
    const int margin =
        in_pixels(std::max(paper.x, paper.y) > 9 ? office_paper_margin : photo_paper_margin, dpi);
    const auto fitting = [&](int side, int length) {
      return std::max(0, (side - 2 * margin + spacing) / (length + spacing));
    };
    grid = {fitting(size.width, photo.width), fitting(size.height, photo.height)};
  }

  static int in_pixels(float inches, float dpi) {
    return static_cast<int>(std::lround(std::min(inches * dpi, 1e6F)));
  }

  Box place(int copy) const {
    const auto start = [&](int side, int length, int count, int index) {
      const int first = (side - count * (length + spacing) + spacing) / 2;
      return static_cast<float>(first + index * (length + spacing)) - 0.5F;
    };
    return {start(size.width, photo.width, grid.width, copy % grid.width),
            start(size.height, photo.height, grid.height, copy / grid.width), static_cast<float>(photo.width),
            static_cast<float>(photo.height)};
  }
};

class Print : public pipeline::Step {
 public:
  Print(pipeline::Workbench& workbench, const PrintSettings& settings)
      : workbench_(workbench), backend_(workbench.backend()), settings_(settings) {}

  void run(pipeline::Items items) override {
    for (pipeline::Item* item : items) {
      for (pipeline::View& view : item->views)
        view = printed(view, view.hints.dpi ? view.hints.dpi : item->dpi);
    }
  }

 private:
  /// The paper is turned if more fit so.
  Sheet lay_out(Size photo, float dpi) const {
    const Sheet sheet = std::ranges::max(
        {Sheet(settings_.paper, photo, dpi), Sheet({settings_.paper.y, settings_.paper.x}, photo, dpi)}, {},
        [](const Sheet& it) { return it.grid.area(); });
    if (sheet.grid.area() < settings_.copies.value_or(1))
      throw InputError(
          "too_large",
          fmt::format("at {:g} dpi it is {:.0f}x{:.0f} mm, and the paper holds {} of that", dpi,
                      static_cast<float>(photo.width) / dpi * portrait::mm_an_inch,
                      static_cast<float>(photo.height) / dpi * portrait::mm_an_inch, sheet.grid.area()));
    check_size(workbench_, sheet.size);
    return sheet;
  }

  /// Each edge of a copy, drawn on into the gaps and the margin.
  static std::vector<picture::Figure> cut_marks(const Box& copy, float reach, const picture::Colour& colour) {
    std::vector<picture::Figure> marks;
    const auto line = [&](Point from, Point to) { marks.push_back({{from, to}, colour, false, reach / 48}); };
    const float right = copy.x + copy.width, bottom = copy.y + copy.height;
    for (const float x : {copy.x, right}) line({x, copy.y - reach}, {x, bottom + reach});
    for (const float y : {copy.y, bottom}) line({copy.x - reach, y}, {right + reach, y});
    return marks;
  }

  pipeline::View printed(const pipeline::View& view, std::optional<float> dpi) const {
    if (!dpi)
      throw InputError("no_density",
                       "it does not say how large it is; crop it with --preset, or a --size such as 35x45mm");
    const Picture& photo = view.picture;
    const Sheet sheet = lay_out(photo.pixels.size, *dpi);
    const PixelFormat format{photo.pixels.format.colour_channels(), photo.pixels.format.type};
    const picture::Rendering white{picture::Layer::solid(picture::white), sheet.size, format};
    picture::Painting painting{picture::render(backend_, {&white, 1}).front()};
    painting.canvas.to_srgb = photo.to_srgb;
    painting.canvas.table_owner = photo.table_owner;
    std::vector<picture::Blending> copies;
    for (int copy = 0; copy < settings_.copies.value_or(sheet.grid.area()); ++copy) {
      const Box place = sheet.place(copy);
      for (picture::Figure& mark : cut_marks(place, static_cast<float>(sheet.spacing), {0.4F, 0.4F, 0.4F, 1}))
        painting.figures.push_back(std::move(mark));
      copies.push_back({.target = painting.canvas,
                        .top = picture::Layer::exact(photo).through(onto(sheet.photo, place).inverse()),
                        .within = place});
    }
    picture::paint(backend_, {&painting, 1});
    picture::blend(backend_, copies);

    pipeline::View result = view.derive(painting.canvas, onto(sheet.photo, sheet.place(0)));
    result.hints = {.dpi = dpi, .keep_profile = view.hints.keep_profile};
    return result;
  }

  pipeline::Workbench& workbench_;
  Backend& backend_;
  PrintSettings settings_;
};

pipeline::StepPlan plan_print(const Arguments& arguments, const pipeline::FacePlan& /*faces*/) {
  return {.makes = pipeline::StepPlan::Makes::per_view,
          .start = pipeline::starter<Print>(
              PrintSettings{arguments[paper_option], arguments.if_given(copies_option)})};
}

}  // namespace

StepType print_step() {
  return {
      .usage =
          {.name = "print",
           .summary = "Lay copies out for printing",
           .description =
               "Each picture gives a sheet of its own, with cut marks. Its size on paper comes from crop, or "
               "from its file's density. Print the sheet at 100%, without fitting it to the page.",
           .options = {paper_option, copies_option},
           .examples =
               {{"Passport photos on photo paper",
                 "facemill crop samples/hopper.jpg --size 35x45mm + print --paper 4x6in -o sheet.jpg"}}},
      .plan = plan_print};
}

}  // namespace facemill::steps
