// Tracks of made-up hits, in frames of made-up faces: each person is a square of noise, before a wall of
// noise.
#include <algorithm>
#include <functional>
#include <set>

#include "core/boxes.h"
#include "support/support.h"
#include "vision/tracking/schedule.h"
#include "vision/tracking/smoother.h"

namespace facemill::tracking {
namespace {

constexpr Size stage_size{400, 280};
constexpr int clip_length = 40;
constexpr double clip_rate = 25;
constexpr Box seat{60, 40, 40, 40};

struct Actor {
  unsigned person = 0;  ///< 0 is a hit on the wall.
  Box box = seat;
  float score = 0;  ///< 0 is not found.
};
using Cast = std::vector<Actor>;

/// Grains of 3x3 pixels.
void draw_noise(const Pixels& canvas, const Box& box, unsigned seed, int contrast) {
  const auto left = static_cast<int>(box.x), top = static_cast<int>(box.y);
  for (int y = 0; y < static_cast<int>(box.height); ++y) {
    for (int x = 0; x < static_cast<int>(box.width); ++x) {
      const unsigned grain = (x / 3 * 7919U + y / 3 * 104'729U + seed * 15'485'863U) * 2'654'435'761U;
      canvas.row(top + y)[left + x] =
          128 - contrast / 2 + ((grain ^ grain >> 15) * 2'246'822'519U >> 16) % contrast;
    }
  }
}

std::shared_ptr<const Pyramid> picture_of(const Cast& cast) {
  const Image image = Image::allocate(stage_size, {1});
  draw_noise(image.pixels, frame_of(stage_size), 0, 60);
  for (const Actor& actor : cast) {
    if (actor.person != 0) draw_noise(image.pixels, actor.box, actor.person, 240);
  }
  return std::make_shared<const Pyramid>(image, stage_size);
}

Frame still_shot(const Cast& cast, int number, double time) {
  return {picture_of(cast), time, number == 0 ? std::nullopt : std::optional(Point{})};
}

/// Every fifth frame is searched thoroughly.
std::vector<TrackedFrame> tracks_of(const std::function<Cast(int frame)>& cast_in) {
  Tracker tracker;
  std::vector<TrackedFrame> frames;
  for (int frame = 0; frame < clip_length; ++frame) {
    const Cast cast = cast_in(frame);
    Findings findings{.is_thorough = frame % 5 == 0};
    for (const Actor& actor : cast) {
      auto& faces = findings.is_thorough || actor.score >= sure_score ? findings.kept : findings.weak;
      if (actor.score > 0) faces.push_back({.box = actor.box, .score = actor.score});
    }
    tracker.add(still_shot(cast, frame, frame / clip_rate), findings);
    while (std::optional<TrackedFrame> taken = tracker.take(frame + 1 == clip_length))
      frames.push_back(*taken);
    REQUIRE(std::ssize(frames) >= frame - clip_rate * longest_reach - 1);
  }
  return frames;
}

/// In how many frames a face that sits still is given, if it has these scores.
std::ptrdiff_t frames_given(const Box& box, const std::function<float(int frame)>& score_in) {
  return std::ranges::count_if(tracks_of([&](int frame) {
                                 return Cast{{1, box, score_in(frame)}};
                               }),
                               [](const TrackedFrame& faces) { return !faces.empty(); });
}

TEST_CASE("how far a track reaches follows from its evidence") {
  const auto once = [](float score) { return [score](int frame) { return frame == 20 ? score : 0; }; };
  const auto when_thorough = [](float score) {
    return [score](int frame) { return frame % 5 == 0 ? score : 0; };
  };
  CHECK(frames_given(seat, once(0.3F)) == 0);
  CHECK(frames_given(seat, once(0.55F)) == 1);
  CHECK(frames_given(seat, once(0.9F)) > 20);
  CHECK(frames_given(seat, when_thorough(0.4F)) == clip_length);
  CHECK(frames_given({60, 40, 16, 16}, when_thorough(0.55F)) == 0);
  CHECK(frames_given({60, 40, 16, 16},
                     [&](int frame) { return frame == 20 ? 0.71F : when_thorough(0.55F)(frame); }) == 23);
}

TEST_CASE("a face that a thorough search finds, and the next frames too, is given with poor scores") {
  const auto until = [](int end) {
    return [end](int frame) { return frame >= 20 && frame < end ? 0.45F : 0; };
  };
  CHECK(frames_given(seat, until(22)) == 0);
  CHECK(frames_given(seat, until(25)) > 15);
}

TEST_CASE("a track reaches back through weak hits") {
  CHECK(frames_given({60, 40, 120, 120}, [](int frame) {
          return frame == 4 ? 0.72F : frame > 0 && frame < 4 ? 0.4F : 0;
        }) == 4);
}

TEST_CASE("a large face is given wherever it is sure, and throughout if it is steady") {
  constexpr Box large{60, 40, 120, 120};
  CHECK(frames_given(large, [](int frame) { return frame % 15 == 5 ? 0.72F : 0; }) == 3);
  CHECK(frames_given(large, [](int /*frame*/) { return 0.6F; }) == clip_length);
}

TEST_CASE("a brief face is given with poor scores, and a face of one frame only there") {
  const auto is_on = [](int frame) { return frame >= 13 && frame < 23; };
  const auto brief = tracks_of([&](int frame) {
    return is_on(frame) ? Cast{{1, seat, frame % 5 == 0 ? 0.4F : 0}} : Cast{};
  });
  const auto lapse = tracks_of([](int frame) { return frame == 20 ? Cast{{1, seat, 0.95F}} : Cast{}; });
  for (int frame = 0; frame < clip_length; ++frame) {
    if (is_on(frame)) CHECK(brief[frame].size() == 1);
    CHECK(lapse[frame].size() == (frame == 20 ? 1 : 0));
  }
}

TEST_CASE("whoever takes a face's place gets another track, from their first frame on") {
  const auto frames = tracks_of([](int frame) {
    return Cast{{frame < 15 ? 1U : 2U, seat, frame == 15 || frame == 16 ? 0 : 0.9F}};
  });
  for (int frame = 0; frame < clip_length; ++frame) {
    REQUIRE(frames[frame].size() == 1);
    CHECK(frames[frame][0].track == (frame < 15 ? 0 : 1));
  }
}

TEST_CASE("a second box on a head is merged with it, and a neighbour is not") {
  constexpr Box hair{64, 22, 34, 34}, neighbour{86, 44, 40, 40};
  for (const TrackedFrame& faces : tracks_of([&](int frame) {
         return Cast{{2, neighbour, 0.75F}, {1, seat, 0.9F}, {0, hair, frame % 2 == 0 ? 0.72F : 0}};
       })) {
    REQUIRE(faces.size() == 2);
    const auto has_hair = [&](const TrackedFace& it) {
      return common_area(it.face.box, hair) > 0.95F * hair.area();
    };
    CHECK(std::ranges::any_of(faces, has_hair));
  }
}

TEST_CASE("a face that goes behind another does not ride on it") {
  const auto frames = tracks_of([](int frame) {
    const Box front{20 + 5 * static_cast<float>(frame), 30, 80, 80};
    constexpr Box back{130, 50, 40, 40};
    return Cast{{2, back, common_area(front, back) < 0.3F * back.area() ? 0.9F : 0}, {1, front, 0.95F}};
  });
  std::set<int> tracks;
  for (int frame = 0; frame < clip_length; ++frame) {
    if (frame >= 14 && frame <= 22) CHECK(frames[frame].size() == 1);
    if (frame < 10 || frame > 26) CHECK(frames[frame].size() == 2);
    for (const TrackedFace& face : frames[frame]) tracks.insert(face.track);
  }
  CHECK(tracks.size() == 2);
}

/// The frames that get a thorough search.
std::vector<int> searched(const std::vector<double>& times, const std::function<Cast(int frame)>& cast_in) {
  std::vector<Frame> frames;
  for (int i = 0; i < std::ssize(times); ++i) frames.push_back(still_shot(cast_in(i), i, times[i]));
  SearchSchedule schedule;
  std::vector<int> due;
  for (int i = 0; i < std::ssize(frames); ++i) {
    if (schedule.is_due(frames[i], i + 1 < std::ssize(frames) ? &frames[i + 1] : nullptr)) due.push_back(i);
  }
  return due;
}

TEST_CASE("thorough searches go by time, and by what has changed") {
  const std::vector even{0., 0.04, 0.08, 0.12, 0.16, 0.2, 0.24, 0.28};
  const auto walking = [](int frame) { return Cast{{1, {60 + 6 * static_cast<float>(frame), 40, 40, 40}}}; };
  CHECK(searched(even, walking) == std::vector{0, 5, 7});
  CHECK(searched({0, 0.02, 0.04, 2, 2.02, 2.04, 2.06}, walking) == std::vector{0, 2, 3, 6});
  CHECK(searched(even, [](int frame) { return frame == 2 ? Cast{{1}} : Cast{}; }) == std::vector{0, 2, 7});
  CHECK(searched(even, [](int frame) { return frame >= 3 ? Cast{{1}} : Cast{}; }) == std::vector{0, 3, 7});
}

TEST_CASE("a box does not shrink for a single frame") {
  Smoother smoother;
  for (const float side : {100.F, 60.F, 100.F}) smoother.add({{0, {.box = {0, 0, side, side}}}});
  smoother.take(true);
  CHECK(smoother.take(true).value().front().face.box.width == doctest::Approx(100));
}

}  // namespace
}  // namespace facemill::tracking
