// Tracking and sparing, on made-up detections: no clip is encoded, and no network runs.
#include <algorithm>
#include <random>

#include "pipeline/faces/track_decisions.h"
#include "pipeline/faces/tracking.h"
#include "pipeline/records/redaction.h"
#include "support/support.h"

namespace facemill::pipeline {
namespace {

constexpr double frames_a_second = 25;
constexpr Size stage_size{160, 120};
constexpr Box left_seat{20, 30, 40, 50};
constexpr Box right_seat{100, 30, 40, 50};

/// A still shot of coarse noise. Another seed gives another shot.
Image shot_of(unsigned seed) {
  constexpr int grain = 8;
  std::mt19937 dice(seed);
  std::vector<std::uint8_t> tones(stage_size.area());
  std::ranges::generate(tones, [&] { return static_cast<std::uint8_t>(dice()); });
  Image grey = Image::allocate(stage_size, {1});
  for (int y = 0; y < stage_size.height; ++y) {
    for (int x = 0; x < stage_size.width; ++x)
      grey.pixels.row(y)[x] = tones[y / grain * stage_size.width + x / grain];
  }
  return grey;
}

struct Take {
  unsigned shot = 0;
  std::vector<Box> found;
};

/// Gives `count` frames with what `script` says of each, and counts how many have been asked for.
class ScriptedFrames final : public FrameStream {
 public:
  ScriptedFrames(int count, std::function<Take(int)> script, int& given)
      : count_(count), script_(std::move(script)), given_(given) {}

  std::unique_ptr<Task> next() override {
    if (given_ == count_) return nullptr;
    auto task = std::make_unique<Task>();
    task->item.record.time = given_ / frames_a_second;
    const Take take = script_(*(task->item.record.frame = given_++));
    ClipFrame& frame = task->frame.emplace(ClipFrame{.info = {.stored_size = stage_size}});
    frame.tracking.grey = shot_of(take.shot);
    for (const Box& box : take.found) frame.tracking.findings.kept.push_back({.box = box, .score = 0.9F});
    return task;
  }

 private:
  int count_;
  std::function<Take(int)> script_;
  int& given_;
};

struct Tracked {
  std::vector<std::vector<int>> tracks;  ///< Of each frame.
  std::vector<int> keys;
  int longest_delay = 0;
};

Tracked tracks_in(int count, std::function<Take(int)> script) {
  Tracked seen;
  int given = 0;
  Frames frames = mark_key_frames(std::make_unique<ScriptedFrames>(count, std::move(script), given),
                                  {face::Effort::thorough});
  frames = changed(std::move(frames), [&](Task& task) {
    if (task.frame->tracking.is_key) seen.keys.push_back(*task.item.record.frame);
  });
  frames = track_faces(std::move(frames));
  while (const std::unique_ptr<Task> task = frames->next()) {
    const Record& record = task->item.record;
    REQUIRE(record.frame == seen.tracks.size());
    seen.longest_delay = std::max(seen.longest_delay, given - 1 - *record.frame);
    std::vector<int>& tracks = seen.tracks.emplace_back();
    for (const FaceRecord& face : record.faces.value()) tracks.push_back(face.track.value());
  }
  return seen;
}

TEST_CASE("a track bridges frames without a detection, and looks a bounded way ahead") {
  const Tracked seen = tracks_in(150, [](int frame) {
    return frame >= 40 && frame < 45 ? Take{} : Take{0, {left_seat}};
  });
  CHECK(seen.tracks == std::vector(150, std::vector{0}));
  CHECK(seen.longest_delay <= tracking_delay(frames_a_second));
}

TEST_CASE("a cut ends a track, and both of its sides are key frames") {
  const Tracked seen = tracks_in(24, [](int frame) { return Take{frame < 12 ? 1U : 2U, {left_seat}}; });
  CHECK(seen.tracks[11] == std::vector{0});
  CHECK(seen.tracks[12] == std::vector{1});
  for (const int frame : {0, 11, 12, 23}) CHECK(std::ranges::count(seen.keys, frame) == 1);
}

/// One letter for each frame of a track: 'G' is a sample that is surely Grace, 'g' one that is too far from
/// her, 's' one of a stranger, '.' a detection that is no sample, '_' a frame in which the face was only
/// followed, and 'x' one in which another face crosses it. The result has a '+' for each frame in which the
/// face stays visible.
std::string visible_in(std::string_view script) {
  TrackDecisions decisions(frames_a_second, 0, {});
  std::vector<Record> frames;
  for (const char letter : script) {
    FaceRecord face{{.box = left_seat}, 0};
    if (letter != '_') face.score = 0.9F;
    Record frame{.frame = static_cast<int>(frames.size()), .faces = std::vector{face}};
    if (letter == 'x') frame.faces->push_back({{.id = 1, .box = left_seat, .score = 0.9F}, 1});
    frames.push_back(frame);
    FaceRecord& named = frame.faces->front();
    if (letter == 'G' || letter == 'g') {
      named.person = "Grace";
      named.distance = 0.2F;
      named.spare = letter == 'G' ? Spare::spared : Spare::too_far;
    }
    decisions.note(frame, letter == 'G' || letter == 'g' || letter == 's');
  }
  decisions.close();
  std::string visible;
  for (Record& frame : frames) {
    decisions.apply(frame);
    visible += is_hidden(frame.faces->front()) ? '-' : '+';
    if (frame.faces->size() > 1) CHECK(is_hidden(frame.faces->back()));
  }
  return visible;
}

TEST_CASE("a track stays visible only while its samples recognise the person") {
  CHECK(visible_in("..G...G...G..") == "+++++++++++++");
  CHECK(visible_in("G.G.s.s.G.G") == "+++++++++++");
  CHECK(visible_in("G.G.s.s.s.G.G") == "+++-------+++");
  CHECK(visible_in("G.G.G...s..") == "+++++------");
  CHECK(visible_in("g.g.g.G.g") == "---------");
  CHECK(visible_in("G.s.s.s") == "-------");
}

TEST_CASE("a track that may have moved to another face must be recognised again") {
  CHECK(visible_in("G.G.xx....") == "++++------");
  CHECK(visible_in("G.G.xx..G.") == "++++--++++");
  CHECK(visible_in("G.G________...").ends_with("---"));
}

TEST_CASE("of each track only the best faces are kept") {
  TrackDecisions decisions(frames_a_second, 1, {});
  std::vector<Record> frames;
  for (int number = 0; number < 5; ++number) {
    const auto face = [&](int track, const Box& box, int best) {
      return FaceRecord{{.id = track, .box = box, .score = 0.9F, .quality = number == best ? 0.9F : 0.2F},
                        track};
    };
    frames.push_back({.frame = number, .faces = std::vector{face(0, left_seat, 1), face(1, right_seat, 3)}});
    decisions.note(frames.back(), false);
  }
  decisions.close();
  std::vector<std::pair<int, int>> kept;
  for (Record& frame : frames) {
    decisions.apply(frame);
    for (const FaceRecord& face : *frame.faces) kept.emplace_back(*frame.frame, *face.track);
    CHECK(frame.faces->size() + frame.dropped.size() == 2);
  }
  CHECK(kept == std::vector<std::pair<int, int>>{{1, 0}, {3, 1}});
}

}  // namespace
}  // namespace facemill::pipeline
