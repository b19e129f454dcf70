#include <functional>

#include "support/backends.h"
#include "vision/tracking/smoother.h"

namespace facemill::tracking {
namespace {

constexpr int frames = 25;

/// In how many frames of a still shot a track is given for a box that has these scores; 0 is not found.
int frames_tracked(float side, const std::function<float(int frame)>& score_in) {
  const auto picture =
      std::make_shared<const Pyramid>(test::random_image({200, 100}, {1}, 1), Size{200, 100});
  Tracker tracker(frames);
  for (int frame = 0; frame < frames; ++frame) {
    Findings findings;
    if (score_in(frame) > 0) findings.sure.push_back({.box = {40, 20, side, side}, .score = score_in(frame)});
    tracker.add(picture, frame == 0 ? std::nullopt : std::optional(Point{}), findings);
  }
  int count = 0;
  while (const std::optional<TrackedFrame> frame = tracker.take(true))
    count += static_cast<int>(frame->size());
  return count;
}

TEST_CASE("a large box needs steady or certain sightings, and a small one only a single one") {
  const auto once = [](float score) { return [score](int frame) { return frame == 20 ? score : 0; }; };
  CHECK(frames_tracked(10, once(0.5F)) == frames);
  CHECK(frames_tracked(50, once(0.8F)) == 0);
  CHECK(frames_tracked(50, once(0.9F)) == frames);
  CHECK(frames_tracked(50, [](int frame) { return frame % 3 == 0 ? 0 : 0.75F; }) == frames);
  CHECK(frames_tracked(50, [](int frame) { return frame > 20 ? 0.75F : 0; }) == 0);
}

TEST_CASE("a box does not shrink for a single frame") {
  Smoother smoother;
  for (const float side : {100.F, 60.F, 100.F}) smoother.add({{0, {.box = {0, 0, side, side}}}});
  smoother.take(true);
  CHECK(smoother.take(true).value().front().face.box.width == doctest::Approx(100));
}

}  // namespace
}  // namespace facemill::tracking
