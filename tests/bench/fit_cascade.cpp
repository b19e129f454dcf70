// Checks the constants of src/vision/detect/cascade.h on a labelled folder, and fits them again.
//
//   fit_cascade FOLDER
//
// labelled_photos.h describes the folder. Every third photo is also searched turned by quarters. The fit
// moves one constant at a time, and seeks the least work that finds as many faces as today's constants, or
// more faces for no more work. Neither may add false boxes. The last rows are those of a search without the
// cascade.
#include <fmt/format.h>

#include "codec/image/convert.h"
#include "core/boxes.h"
#include "engine/cpu/open.h"
#include "labelled_photos.h"
#include "ops/picture/orient.h"
#include "vision/detect/finder.h"

namespace facemill::face {
namespace {

/// A pixel costs CenterFace so many times what it costs YuNet, on a GPU.
constexpr double second_detector_cost = 3.4;

struct Outcome {
  int labels = 0;
  int found = 0;
  int false_boxes = 0;
  double work = 0;  ///< In YuNet's pixels for each of the photos'.

  bool beats(const Outcome& other) const {
    return found >= other.found && false_boxes <= other.false_boxes && work <= other.work &&
           (found > other.found || work < other.work);
  }
};

void add_turned_copies(std::vector<LabelledPhoto>& photos) {
  constexpr std::array orientations{6, 3, 8};
  for (std::size_t i = 0, count = photos.size(); i < count; i += 3) {
    const int orientation = orientations.at(i / 3 % 3);
    LabelledPhoto turned{image::upright(photos[i].image, orientation), photos[i].labels};
    for (Label& label : turned.labels) {
      std::vector<Point> corners = corners_of(label.box);
      for (Point& corner : corners) {
        const ops::PixelPosition at = ops::upright_position(
            {static_cast<int>(corner.x), static_cast<int>(corner.y)}, turned.image.pixels.size, orientation);
        corner = {static_cast<float>(at.x), static_cast<float>(at.y)};
      }
      label.box = bounds_of(corners);
    }
    photos.push_back(std::move(turned));
  }
}

/// Asking for all rotations turns the cascade off.
Outcome try_out(const std::vector<LabelledPhoto>& photos, const Cascade& cascade, bool rotations = false) {
  const std::unique_ptr<Backend> backend = cpu::open_backend();
  FaceFinder finder(
      *backend, {"yunet", "centerface"}, [] { return nullptr; }, cascade);
  Outcome outcome;
  double pixels = 0;
  for (const LabelledPhoto& photo : photos) {
    Scene scene{.picture = backend->upload(photo.image)};
    finder.find({&scene, 1}, {.effort = Effort::thorough, .rotations = rotations});
    pixels += static_cast<double>(photo.image.pixels.size.area());
    for (const Label& label : photo.labels) {
      const auto hits = [&](const Face& face) { return overlap_of(face.box, label.box) >= hit_overlap; };
      outcome.labels += label.counts ? 1 : 0;
      outcome.found += label.counts && std::ranges::any_of(scene.faces, hits) ? 1 : 0;
    }
    for (const Face& face : scene.faces) {
      const auto touches = [&](const Label& label) { return common_area(face.box, label.box) > 0; };
      outcome.false_boxes += std::ranges::none_of(photo.labels, touches) ? 1 : 0;
    }
  }
  outcome.work = (static_cast<double>(finder.detectors()[0].pixels_searched()) +
                  static_cast<double>(finder.detectors()[1].pixels_searched()) * second_detector_cost) /
                 pixels;
  return outcome;
}

void print(std::string_view name, const Cascade& cascade, const Outcome& outcome) {
  fmt::print("{:22}{:5.2f}{:5.2f}{:5.2f}{:4.0f}{:4.0f}: {} of {} found, {} false boxes, work {:.2f}\n", name,
             cascade.repeat_score, cascade.hint_score, cascade.zone_score, cascade.zone_size,
             cascade.zone_margin, outcome.found, outcome.labels, outcome.false_boxes, outcome.work);
  std::fflush(stdout);
}

void check_and_fit(const std::string& folder) {
  auto [fitting, held_out] = read_halves(folder);
  add_turned_copies(fitting);
  add_turned_copies(held_out);

  Cascade best;
  Outcome best_outcome = try_out(fitting, best);
  print("today", best, best_outcome);
  using Move = std::pair<float Cascade::*, float>;
  for (const auto& [member, step] :
       {Move{&Cascade::repeat_score, 0.1F}, Move{&Cascade::hint_score, 0.1F},
        Move{&Cascade::zone_score, 0.1F}, Move{&Cascade::zone_size, -16}, Move{&Cascade::zone_margin, -32}}) {
    for (Cascade tried = best; (tried.*member += step) > 0;) {
      const Outcome outcome = try_out(fitting, tried);
      print("tried", tried, outcome);
      if (!outcome.beats(best_outcome)) break;
      best = tried;
      best_outcome = outcome;
    }
  }
  print("fitted", best, best_outcome);
  print("held out, today", {}, try_out(held_out, {}));
  print("held out, fitted", best, try_out(held_out, best));
  print("no cascade", {}, try_out(fitting, {}, true));
  print("held out, no cascade", {}, try_out(held_out, {}, true));
}

}  // namespace
}  // namespace facemill::face

int main(int count, char** words) try {
  if (count != 2) throw facemill::UsageError("usage: fit_cascade FOLDER");
  facemill::face::check_and_fit(words[1]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "fit_cascade: %s\n", error.what());
  return 3;
}
