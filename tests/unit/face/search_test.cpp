#include <algorithm>
#include <numbers>
#include <random>

#include "core/boxes.h"
#include "support/support.h"
#include "vision/detect/cascade.h"
#include "vision/face/mesh.h"
#include "vision/models/catalog.h"

namespace facemill::face {
namespace {

using doctest::Approx;

/// Whether some tile shows the face whole, at a size that the network finds, and would let it count.
bool is_seen(const std::vector<Tile>& tiles, const models::Manifest& detector, Point centre, float side,
             int turns) {
  return std::any_of(tiles.begin(), tiles.end(), [&](const Tile& tile) {
    const Point middle = tile.to_picture.inverse()(centre) + Point{0.5F, 0.5F};
    const float size = side / tile.to_picture.scale();
    const Box input{-1, -1, static_cast<float>(tile.size.width + 2),
                    static_cast<float>(tile.size.height + 2)};
    const auto holds = [&](const Box& box) {
      return contains(box, middle - Point{size, size} * 0.5F) &&
             contains(box, middle + Point{size, size} * 0.5F);
    };
    return tile.turns == turns && size >= std::max(tile.min_size, 0.99F * detector.output.smallest_face) &&
           size <= detector.output.largest_face && contains(tile.own, middle) && holds(tile.whole) &&
           holds(input);
  });
}

TEST_CASE("every face from --min-face up to the frame is seen whole by some tile") {
  models::Manifest fixed = models::find_manifest("yunet");
  fixed.input.multiple = 0;
  fixed.input.size = {640, 480};
  std::mt19937 random(1);
  std::uniform_real_distribution<float> share;
  for (const models::Manifest& detector :
       {models::find_manifest("yunet"), models::find_manifest("blazeface"), fixed}) {
    for (const Size size : {Size{6000, 4000}, {1024, 683}, {700, 9000}, {97, 131}}) {
      const std::vector<Tile> tiles = plan_tiles(size, detector, {.min_face = 16, .rotations = true});
      for (const Tile& tile : tiles) REQUIRE(tile.size.area() < 2'600'000);
      for (int i = 0; i < 300; ++i) {
        const float side =
            16 * std::pow(static_cast<float>(std::min(size.width, size.height)) / 16, share(random));
        const auto place = [&](int length) {
          return side / 2 - 0.5F + share(random) * (static_cast<float>(length) - side);
        };
        const Point centre{place(size.width), place(size.height)};
        INFO(detector.name, " ", size.width, "x", size.height, ": ", side, " at ", centre.x, ",", centre.y);
        REQUIRE(is_seen(tiles, detector, centre, side, i % 4));
      }
    }
  }
}

TEST_CASE("a normal search is the photo, up to 2 MP, and one small tile") {
  const models::Manifest yunet = models::find_manifest("yunet");
  const std::vector<Tile> tiles = plan_tiles({1024, 683}, yunet, {});
  REQUIRE(tiles.size() == 2);
  CHECK(tiles[0].size == Size{1024, 704});
  CHECK(tiles[0].to_picture == Affine{});
  CHECK(tiles[1].size == Size{224, 160});

  const std::vector<Tile> large = plan_tiles({4000, 3000}, yunet, {});
  REQUIRE(large.size() == 2);
  CHECK(large[0].size == Size{1664, 1248});
}

TEST_CASE("a cascade enlarges round small findings, and repeats only the turns that faces have") {
  const auto face_at = [](float x, float side, float score, Point eyes) {
    return Face{.box = {x, 0, side, side}, .score = score, .keypoints = {{}, eyes, {}, {}, {}}};
  };
  constexpr Point upright{1, 0};
  const Cascade cascade;
  const std::vector faces{face_at(0, 20, 0.9F, upright), face_at(100, 20, 0.5F, upright),
                          face_at(900, 20, 0.21F, upright), face_at(2000, 300, 0.9F, {0, 1})};
  const std::vector<Box> zones = cascade.zones_around(faces);
  REQUIRE(zones.size() == 1);
  CHECK(zones[0].width == 120 + 2 * cascade.zone_margin);

  const std::vector<Detection> turned{{.box = faces[0].box, .score = 0.45F, .turns = 2},
                                      {.box = {500, 0, 20, 20}, .score = 0.45F, .turns = 3}};
  const std::vector<Sweep> sweeps = cascade.turns_for(faces, turned);
  REQUIRE(sweeps.size() == 2);
  CHECK((sweeps[0].turns == 1 && !sweeps[0].zone));
  CHECK((sweeps[1].turns == 3 && contains(sweeps[1].zone.value(), {510, 10})));
  CHECK(cascade.turns_for({}, {}).size() == 3);
}

TEST_CASE("pictures of any shape get a bounded search") {
  for (const Size size : {Size{1, 1}, {65500, 1}, {2, 65500}, {65500, 300}}) {
    for (const Effort effort : {Effort::normal, Effort::thorough}) {
      Index pixels = 0;
      for (const Tile& tile : plan_tiles(size, models::find_manifest("yunet"), {.effort = effort})) {
        CHECK(tile.size.area() > 0);
        pixels += tile.size.area();
      }
      CHECK(pixels < 10 * size.area() + 40'000'000);
    }
  }
}

TEST_CASE("detections merge into faces, largest first") {
  const std::vector<Face> faces = merge({{.box = {0, 0, 20, 20}, .score = 0.9F},
                                         {.box = {2, 0, 20, 20}, .score = 0.88F, .weak = true},
                                         {.box = {0, 3, 20, 20}, .score = 0.88F, .turns = 2},
                                         {.box = {100, 0, 100, 100}, .score = 0.8F},
                                         {.box = {110, 10, 50, 50}, .score = 0.75F},
                                         {.box = {180, 80, 15, 15}, .score = 0.75F},
                                         {.box = {300, 0, 20, 20}, .score = 0.6F, .weak = true}});
  REQUIRE(faces.size() == 3);
  CHECK(faces[0].box.width == Approx(100));
  CHECK(faces[2].box.x == Approx(180));
  CHECK(faces[2].id == 2);
  // The fixed point of the weighted mean: a box at 0.857 overlaps those at 0 and 2 by 0.918 and 0.892, which
  // gives them the weights 0.418 * 0.1 and 0.392 * 0.08.
  CHECK(faces[1].box.x == Approx(0.857).epsilon(1e-3));
  CHECK(faces[1].box.y == 0);
  CHECK(faces[1].score == 0.9F);
}

TEST_CASE("it does not matter which of two nearly tied detections is the best") {
  const auto merged_x = [](float lead) {
    return merge({{.box = {0, 0, 20, 20}, .score = 0.9F + lead}, {.box = {2, 0, 20, 20}, .score = 0.9F}})[0]
        .box.x;
  };
  CHECK(std::fabs(merged_x(1e-4F) - merged_x(-1e-4F)) < 0.01F);
}

TEST_CASE("the framing measured from a crop frames that crop") {
  const Face face{.box = {60, 90, 100, 130},
                  .keypoints = {{80, 140}, {130, 140}, {105, 165}, {85, 185}, {125, 185}}};
  const Affine map = frame_face(face, measure_framing(face, {200, 300}), {100, 150});
  for (const Point p : {Point{0, 0}, {99, 149}})
    CHECK(length(map(p) - Affine::stretching({100, 150}, {200, 300})(p)) < 1e-3);

  const models::Manifest::Input input{.size = {100, 150}, .framing = measure_framing(face, {200, 300})};
  CHECK(!frame_in_scene({.picture = {.pixels = {.size = {210, 310}}}}, face, input));
  CHECK(frame_in_scene({.picture = {.pixels = {.size = {400, 600}}}}, face, input));
}

TEST_CASE("pose gives back the angles that a head was turned by") {
  std::vector<Landmark> head(mesh_points);
  for (const int right : {33, 133, 127, 234, 93}) head[right] = {-7, 0, 0};
  for (const int left : {263, 362, 356, 454, 323}) head[left] = {7, 0, 0};
  head[10] = {0, -8, -6};
  head[152] = {0, 8, -6};
  head[168] = {0, -2, -8};
  head[2] = {0, 2, -8};
  const auto turn = [](float& a, float& b, float degrees) {
    const Point turned = Affine::rotation(degrees * std::numbers::pi_v<float> / 180)({a, b});
    a = turned.x;
    b = turned.y;
  };
  for (Landmark& point : head) {
    turn(point.z, point.y, 20);  // The nose rises, and
    turn(point.x, point.z, 35);  // moves to the image's right.
  }
  REQUIRE(head[2].y + head[168].y < 0);
  REQUIRE(head[2].x > 0);
  for (Landmark& point : head) turn(point.x, point.y, 130);
  const Pose pose = pose_of(head);
  CHECK(pose.pitch == Approx(20));
  CHECK(pose.yaw == Approx(35));
  CHECK(pose.roll == Approx(130));
}

}  // namespace
}  // namespace facemill::face
