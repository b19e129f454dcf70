#include "vision/segment/rescue.h"

#include <algorithm>
#include <numbers>

#include "core/boxes.h"
#include "engine/runtime/backend.h"
#include "vision/picture/blend.h"
#include "vision/picture/paint.h"
#include "vision/picture/smooth.h"
#include "vision/segment/classes.h"
#include "vision/segment/islands.h"

namespace facemill::face {
namespace {

using picture::Layer;

/// Somebody whose face is smaller than this share of the largest is part of the background. A face that is
/// not plain, most often because it is out of focus, needs more.
constexpr float least_share_of_largest = 0.2F;
constexpr float least_share_unless_plain = 0.5F;
/// A face of this score and so many pixels is plainly one, and its loss spoils the picture.
constexpr float plain_score = 0.85F;
constexpr float plain_side = 24;
/// A face is whole if the mask has so much of it, and a torso is there with this much.
constexpr float whole_face = 0.99F;
/// A doubtful face may be hair or cloth at a person's edge, whose outline a rescue would only spoil.
constexpr float whole_doubtful_face = 0.75F;
constexpr float present_torso = 0.6F;
constexpr float longest_close_up = 384;
constexpr Size probe_size{16, 16};

// Parts of a person, in faces from the face's centre.
constexpr Box face_middle{-0.28F, -0.32F, 0.56F, 0.64F};
constexpr Box torso{-0.5F, 1.2F, 1, 1.2F};
/// The head and shoulders, which the network sees best, and then the whole figure.
constexpr std::array<Box, 2> framings{{{-2, -1.5F, 4, 4.5F}, {-3.2F, -1.5F, 6.4F, 9.5F}}};

struct Person {
  std::size_t scene = 0;
  Box face;  ///< In the scene's picture.
  bool is_sure = false;
  bool is_plain = false;
  bool is_distant = false;

  Box part(const Box& in_faces) const {
    const float side = longer_side(face);
    const Point corner = face.centre() + Point{in_faces.x, in_faces.y} * side;
    return {corner.x, corner.y, in_faces.width * side, in_faces.height * side};
  }
};

std::vector<Person> people_in(std::span<const Scene> scenes) {
  std::vector<Person> people;
  for (std::size_t i = 0; i < scenes.size(); ++i) {
    float largest = 0;
    for (const Face& face : scenes[i].faces) largest = std::max(largest, longer_side(face.box));
    for (const Face& face : scenes[i].faces) {
      const Box box = bounds_of(corners_of(face.box, scenes[i].from_source));
      if (box.area() < 1 || !contains(frame_of(scenes[i].picture.pixels.size), box.centre())) continue;
      const bool is_sure = face.score.value_or(1) >= plain_score;
      people.push_back(
          {i, box, is_sure, is_sure && longer_side(box) >= plain_side,
           longer_side(face.box) < (is_sure ? least_share_of_largest : least_share_unless_plain) * largest});
    }
  }
  return people;
}

struct Probe {
  std::size_t scene = 0;
  Box box;
};

/// For each probe, the share that its mask has. What lies beyond the picture counts as had.
std::vector<float> held_shares(Backend& backend, std::span<const Picture> masks,
                               std::span<const Probe> probes) {
  constexpr int opaque = 200;
  std::vector<picture::Rendering> renderings;
  for (const auto& [scene, box] : probes) {
    renderings.push_back(
        {{masks[scene], onto(probe_size, box), ops::Filter::nearest, ops::Border::fill, picture::white},
         probe_size,
         picture::mask_format});
  }
  std::vector<float> shares;
  for (const Image& image : backend.download(picture::render(backend, renderings))) {
    const std::span levels(image.pixels.row(0), probe_size.area());
    const auto held = std::ranges::count_if(levels, [](std::uint8_t level) { return level >= opaque; });
    shares.push_back(static_cast<float>(held) / static_cast<float>(levels.size()));
  }
  return shares;
}

std::vector<Probe> probes_of(std::span<const Person> people, const Box& part) {
  std::vector<Probe> probes;
  for (const Person& person : people) probes.push_back({person.scene, person.part(part)});
  return probes;
}

struct CloseUp {
  std::size_t scene = 0;
  Box face;
  Box box;  ///< Within the picture.
  Affine to_picture;
  Picture picture;
};

std::vector<CloseUp> close_ups_of(Backend& backend, std::span<const Scene> scenes,
                                  std::span<const Person> people) {
  std::vector<CloseUp> close_ups;
  std::vector<picture::Rendering> renderings;
  for (const Person& person : people) {
    const Picture& whole = scenes[person.scene].picture;
    for (const Box& framing : framings) {
      const ops::Region region = picture::region_of(person.part(framing), whole.pixels.size);
      if (region.empty()) continue;
      Box box = frame_of(region.size());
      box.x += static_cast<float>(region.left);
      box.y += static_cast<float>(region.top);
      const float scale = std::min(1.F, longest_close_up / longer_side(box));
      const Size size{static_cast<int>(std::ceil(box.width * scale)),
                      static_cast<int>(std::ceil(box.height * scale))};
      close_ups.push_back({person.scene, person.face, box, onto(size, box)});
      renderings.push_back({{whole, close_ups.back().to_picture}, size, {}, true});
    }
  }
  const std::vector<Picture> pictures = picture::render(backend, renderings);
  for (std::size_t i = 0; i < pictures.size(); ++i) close_ups[i].picture = pictures[i];
  return close_ups;
}

void add_close_ups(Backend& backend, Segmenter& person, std::span<const CloseUp> close_ups,
                   std::span<const Picture> masks) {
  std::vector<Scene> scenes;
  for (const CloseUp& close_up : close_ups)
    scenes.push_back({close_up.picture, close_up.to_picture.inverse(), {{.box = close_up.face}}});
  const std::vector<Picture> found = person.coverage(scenes, foreground());
  std::vector<Subject> subjects;
  for (std::size_t i = 0; i < found.size(); ++i) subjects.push_back({close_ups[i].picture, found[i]});
  drop_islands(backend, subjects, scenes, Faceless::dropped);
  std::vector<picture::Refinement> refinements;
  // The hazes of many close-ups would add up, so each is made to decide.
  for (std::size_t i = 0; i < found.size(); ++i)
    refinements.push_back(
        {.guide = close_ups[i].picture, .mask = Layer::exact(found[i]), .sigma = 1.5F, .contrast = 4});
  const std::vector<Picture> refined = picture::refine(backend, refinements);
  std::vector<picture::Blending> unions;
  for (std::size_t i = 0; i < refined.size(); ++i) {
    unions.push_back({.target = masks[close_ups[i].scene],
                      .top = Layer::solid(picture::white),
                      .mask = {refined[i], close_ups[i].to_picture.inverse()},
                      .within = close_ups[i].box});
  }
  picture::blend(backend, unions);
}

picture::Figure oval_of(const Person& person) {
  constexpr int corners = 24;
  constexpr float reach = 0.47F;
  picture::Figure oval{.softness = std::max(1.F, longer_side(person.face) / 20)};
  for (int i = 0; i < corners; ++i) {
    const float angle = 2 * std::numbers::pi_v<float> * static_cast<float>(i) / corners;
    oval.points.push_back(person.face.centre() +
                          Point{person.face.width * std::cos(angle), person.face.height * std::sin(angle)} *
                              reach);
  }
  return oval;
}

}  // namespace

std::vector<Rescue> rescue_people(Backend& backend, Segmenter& person, std::span<const Scene> scenes,
                                  std::span<const Picture> masks) {
  const std::vector<Person> people = people_in(scenes);
  std::vector<Probe> probes = probes_of(people, face_middle);
  std::ranges::copy(probes_of(people, torso), std::back_inserter(probes));
  for (std::size_t i = 0; i < scenes.size(); ++i) probes.push_back({i, frame_of(masks[i].pixels.size)});
  const std::vector<float> shares = held_shares(backend, masks, probes);

  std::vector<Rescue> rescues(scenes.size());
  for (std::size_t i = 0; i < scenes.size(); ++i) rescues[i].filled = shares[2 * people.size() + i];
  std::vector<Person> lacking;
  for (std::size_t i = 0; i < people.size(); ++i) {
    // A distant person may go, but not by halves.
    if (people[i].is_distant && shares[i] == 0) continue;
    ++rescues[people[i].scene].faces;
    const float whole = people[i].is_sure ? whole_face : whole_doubtful_face;
    if (shares[i] < whole || shares[people.size() + i] < present_torso) lacking.push_back(people[i]);
  }
  if (lacking.empty()) return rescues;

  constexpr std::size_t people_a_round = 64;
  for (std::size_t start = 0; start < lacking.size(); start += people_a_round) {
    const auto round = std::span(lacking).subspan(start, std::min(people_a_round, lacking.size() - start));
    add_close_ups(backend, person, close_ups_of(backend, scenes, round), masks);
  }
  const std::vector<float> after = held_shares(backend, masks, probes_of(lacking, face_middle));
  std::vector<picture::Painting> patches;
  for (const Picture& mask : masks) patches.push_back({mask});
  for (std::size_t i = 0; i < lacking.size(); ++i) {
    // A hole in a face is surely wrong, but an oval alone would be a head without a body.
    if (after[i] > 0 && after[i] < 1) patches[lacking[i].scene].figures.push_back(oval_of(lacking[i]));
    if (after[i] < 0.5F && lacking[i].is_plain && !lacking[i].is_distant) ++rescues[lacking[i].scene].lost;
  }
  picture::paint(backend, patches);
  return rescues;
}

}  // namespace facemill::face
