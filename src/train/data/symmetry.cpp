#include "train/data/symmetry.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <numeric>

#include "core/cure.h"
#include "core/error.h"

namespace facemill::train {
namespace {

Partners unchanged(std::size_t count) {
  Partners partners(count);
  std::iota(partners.begin(), partners.end(), 0);
  return partners;
}

/// In lower case, with a space around each word: "leftEye" and "LEFT_EYE" both give " left eye ".
std::string spaced_words(const std::string& name) {
  std::string words = " ";
  unsigned char before = ' ';
  for (const unsigned char letter : name) {
    if (std::isupper(letter) != 0 && std::islower(before) != 0) words += ' ';
    words += std::ispunct(letter) != 0 ? ' ' : static_cast<char>(std::tolower(letter));
    before = letter;
  }
  return words + ' ';
}

std::string other_side(std::string words) {
  using Sides = std::pair<std::string_view, std::string_view>;
  for (const auto& [side, other] :
       {Sides{" l ", " r "}, {" r ", " l "}, {" left ", " right "}, {" right ", " left "}}) {
    if (const std::size_t at = words.find(side); at != std::string::npos)
      return words.replace(at, side.size(), other);
  }
  return words;
}

/// A letter may mean something else: in CelebAMask-HQ, ear_r is an earring, and l_lip goes with u_lip.
bool surely_sided(const std::string& words, const std::vector<std::string>& all) {
  if (words.starts_with(" l "))
    return std::find(all.begin(), all.end(), " u " + words.substr(3)) == all.end();
  return words.starts_with(" r ") || words.find(" left ") != std::string::npos ||
         words.find(" right ") != std::string::npos;
}

Partners ibug_partners() {
  // Each run of points is reversed: the jaw, brows, nostrils, upper and lower lids, outer and inner lips.
  const std::vector<std::vector<int>> runs{{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16},
                                           {17, 18, 19, 20, 21, 22, 23, 24, 25, 26},
                                           {31, 32, 33, 34, 35},
                                           {36, 37, 38, 39, 42, 43, 44, 45},
                                           {40, 41, 46, 47},
                                           {48, 49, 50, 51, 52, 53, 54},
                                           {55, 56, 57, 58, 59},
                                           {60, 61, 62, 63, 64},
                                           {65, 66, 67}};
  Partners partners = unchanged(68);
  for (const std::vector<int>& run : runs)
    for (std::size_t i = 0; i < run.size(); ++i) partners[run[i]] = run[run.size() - 1 - i];
  return partners;
}

/// Moved so that its centre is the origin.
std::vector<Point> summed_shape(std::span<const Sample> samples) {
  std::vector<Point> shape(samples.front().points.size());
  for (const Sample& sample : samples)
    std::transform(shape.begin(), shape.end(), sample.points.begin(), shape.begin(), std::plus{});
  const Point centre =
      std::accumulate(shape.begin(), shape.end(), Point{}) * (1 / static_cast<float>(shape.size()));
  for (Point& point : shape) point = point - centre;
  return shape;
}

Partners from_swaps(const std::vector<std::pair<int, int>>& swaps, int count) {
  Partners partners = unchanged(count);
  for (const auto& [a, b] : swaps) {
    if (std::max(a, b) >= count || partners[a] != a || partners[b] != b)
      throw UsageError(
          with_cure(fmt::format("cannot swap {}:{}: the numbers run from 0 to {}, and each has one partner",
                                a, b, count - 1),
                    Cure::name_mirror_pairs));
    std::swap(partners[a], partners[b]);
  }
  return partners;
}

}  // namespace

std::optional<Partners> class_partners(const std::vector<std::string>& classes) {
  std::vector<std::string> names(classes.size());
  std::transform(classes.begin(), classes.end(), names.begin(), spaced_words);
  Partners partners = unchanged(classes.size());
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (other_side(names[i]) == names[i]) continue;
    const auto partner = std::find(names.begin(), names.end(), other_side(names[i]));
    if (partner != names.end()) {
      partners[i] = static_cast<int>(partner - names.begin());
    } else if (surely_sided(names[i], names)) {
      return {};
    }
  }
  return partners;
}

std::optional<Partners> point_partners(std::span<const Sample> samples) {
  const std::vector<Point> shape = summed_shape(samples);
  if (shape.size() != 5 && shape.size() != 68) return {};
  Partners partners = shape.size() == 5 ? Partners{1, 0, 2, 4, 3} : ibug_partners();
  float spread = 0;
  float mismatch = 0;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    spread += length(shape[i]);
    mismatch += length(Point{-shape[i].x, shape[i].y} - shape[partners[i]]);
  }
  if (mismatch > 0.25F * spread) return {};
  return partners;
}

std::optional<Partners> choose_partners(const LabelledSet& labelled, const DataSet& data,
                                        const Settings& settings, const Observer& observer) {
  if (!settings.mirror) return {};
  if (!settings.swaps.empty())
    return from_swaps(settings.swaps,
                      labelled.has_masks() ? static_cast<int>(labelled.classes.size()) : labelled.points);
  auto partners = labelled.has_masks() ? class_partners(labelled.classes) : point_partners(data.samples);
  if (!partners)
    observer.notice(
        with_cure("not mirroring, since left and right cannot be paired", Cure::name_mirror_pairs));
  return partners;
}

}  // namespace facemill::train
