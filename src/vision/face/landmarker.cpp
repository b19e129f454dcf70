#include "vision/face/landmarker.h"

#include <algorithm>
#include <numbers>
#include <utility>

#include "core/boxes.h"
#include "core/error.h"
#include "ops/activation.h"
#include "vision/face/framing.h"
#include "vision/face/mesh.h"
#include "vision/face/outputs.h"
#include "vision/face/quality.h"
#include "vision/picture/layer.h"

namespace facemill::face {
namespace {

/// Bounds the memory that outputs take, however many faces a batch has.
constexpr std::size_t faces_per_round = 1024;
constexpr int max_iterations = 4;

// Logits of a mesh's presence. A clear face the right way up gives 13 or more, and the wrong way up under 15.
constexpr float sure_belief = 15;
constexpr float convincing_belief = 12;
constexpr float clear_lead = 4;
/// By so much a detector may prefer the wrong way up.
constexpr float score_noise = 0.03F;
constexpr float clear_score_lead = 0.15F;
constexpr float convincing_score = 0.8F;

/// A round's outputs on the host, from which each face's points are read in the input's pixels.
class Readout {
 public:
  Readout(Backend& backend, const models::Manifest& manifest, const NetworkOutputs& outputs)
      : points_(manifest.output.points) {
    if (manifest.output.decoder == models::Decoder::heatmaps) {
      find_peaks(backend, manifest, outputs);
    } else {
      download_coordinates(backend, manifest, outputs);
    }
    beliefs_.resize(outputs.samples.size());
    if (manifest.output.presence < 0) return;
    beliefs_ = backend.download(output_of(manifest, outputs.samples.front(), manifest.output.presence, 1),
                                beliefs_.size());
  }

  float belief(std::size_t sample) const { return beliefs_[sample]; }

  std::vector<Landmark> points(std::size_t sample) const {
    std::vector<Landmark> points(points_);
    const float* values = &values_[sample * points_ * axes_];
    for (Landmark& point : points) {
      point = {values[0], values[1], axes_ == 3 ? values[2] : 0.F};
      values += axes_;
    }
    if (refinements_.empty()) return points;
    Refinements parts;
    for (std::size_t i = 0; i < parts.size(); ++i)
      parts[i] = &refinements_[i][sample * 2 * refinement_points[i]];
    refine_mesh(points, parts);
    return points;
  }

  const Affine& to_input() const { return to_input_; }

 private:
  void find_peaks(Backend& backend, const models::Manifest& manifest, const NetworkOutputs& outputs) {
    const std::size_t count = outputs.samples.size() * points_;
    const Buffer peaks = backend.allocate(count * sizeof(Point));
    std::vector<ops::FindPeaks> jobs;
    jobs.reserve(outputs.samples.size());
    for (const auto& sample : outputs.samples) {
      jobs.push_back({maps_of(manifest, sample), static_cast<Point*>(peaks.get()) + jobs.size() * points_});
    }
    backend.run(jobs);
    values_ = backend.download(static_cast<const float*>(peaks.get()), 2 * count);
    to_input_ = Affine::stretching(jobs.front().maps.size, manifest.input.size);
  }

  void download_coordinates(Backend& backend, const models::Manifest& manifest,
                            const NetworkOutputs& outputs) {
    const Outputs first = outputs.samples.front();
    const auto download = [&](std::size_t index, std::size_t each) {
      return backend.download(output_of(manifest, first, index, static_cast<Index>(each)),
                              each * outputs.samples.size());
    };
    if (manifest.output.decoder == models::Decoder::facemesh_iris) {
      points_ = mesh_points;
      for (const std::size_t count : refinement_points)
        refinements_.push_back(download(refinements_.size() + 1, 2 * count));
    }
    const auto index = static_cast<std::size_t>(manifest.output.index);
    if (index < first.size() && first[index].shape.elements() == 3 * static_cast<Index>(points_)) axes_ = 3;
    values_ = download(index, axes_ * points_);
    // Coordinates count from the input's corner, not from its first pixel's centre.
    const Box frame = frame_of(manifest.input.size);
    to_input_ = Affine::translation({frame.x, frame.y});
    if (manifest.output.unit_range) to_input_ = to_input_ * Affine::scaling(frame.width, frame.height);
  }

  std::size_t points_;
  std::size_t axes_ = 2;
  std::vector<float> values_;
  std::vector<float> beliefs_;
  std::vector<std::vector<float>> refinements_;
  Affine to_input_;
};

void move_points(std::vector<Landmark>& points, const Affine& map, const models::Manifest& manifest) {
  const float scale = map.scale();
  float sum = 0;
  for (Landmark& point : points) {
    const Point moved = map(point.point());
    point = {moved.x, moved.y, point.z * scale};
    sum += point.x + point.y + point.z;
  }
  if (!std::isfinite(sum)) throw ModelError(manifest.weights.file + " gives landmarks that are not numbers");
}

/// Sets the face's landmarks to `wanted` of the `points`.
void keep_points(std::vector<Landmark>& points, std::size_t wanted, Face& face) {
  if (is_mesh(points.size()) && wanted <= 68) {
    const std::array<Landmark, 68> ibug = ibug_of_mesh(points);
    face.landmarks.assign(ibug.begin(), ibug.end());
  } else {
    face.landmarks = std::move(points);
    if (is_mesh(wanted)) face.landmarks.resize(wanted);
  }
  if (wanted >= face.landmarks.size()) return;
  const FivePoints five = five_points(face).value_or(FivePoints{});
  face.landmarks.clear();
  for (const Point& point : five) face.landmarks.push_back({point.x, point.y});
}

/// A face as a detector would give it, judged by the points that were found from an earlier guess.
Face better_guess(const Face& earlier, const std::vector<Landmark>& points) {
  Face guess{.box = whole_box(earlier), .landmarks = points};
  if (!is_mesh(points.size())) return guess;
  const Affine turn = Affine::rotation(eye_angle(guess));
  const Affine level = turn.inverse();
  std::vector<Point> levelled;
  levelled.reserve(points.size());
  for (const Landmark& point : points) levelled.push_back(level(point.point()));
  const Box bounds = bounds_of(levelled);
  const float limit = 2 * std::max(longer_side(guess.box), 1.F);
  // The mesh stops short of the hairline.
  const float side = std::clamp(1.07F * longer_side(bounds), 1.F, limit);
  const Point centre = turn(bounds.centre() - Point{0, 0.04F * side});
  guess.box = {centre.x - side / 2, centre.y - side / 2, side, side};
  return guess;
}

/// From 0 to 1: how much a mesh needs fitting again. Detectors understate a tilt, and the mesh goes only part
/// of the way from their angle to the true one. A ramp, not a step, keeps devices from disagreeing at the
/// limit.
float doubt_about(const Face& guess, std::span<const Landmark> mesh) {
  const float roll = pose_of(mesh).roll;
  const float correction = std::fabs(std::remainder(roll - degrees(eye_angle(guess)), 360.F));
  const float tilt = std::fabs(std::remainder(roll, 90.F));
  const float pixels = longer_side(guess.box);
  return std::clamp(std::min({correction - 3, tilt - 10, (pixels - 40) / 4}) / 3, 0.F, 1.F);
}

/// Small faces and profiles are doubted at any turn, and a detector is never very sure of a face upside down.
bool may_be_turned(const Face& face, float belief) {
  constexpr float least_side = 40;
  const float score = face.score.value_or(0);
  const bool profile =
      score > 0.8F && !face.keypoints.empty() && std::fabs(truer_yaw(0, face.keypoints)) > 55;
  return belief < sure_belief && score < 0.92F && longer_side(face.box) >= least_side && !profile;
}

/// A guess with the face's box, and key points that tell only this angle.
Face turned(const Face& face, float radians) {
  const Box box = whole_box(face);
  const Point across = Point{std::cos(radians), std::sin(radians)};
  const Point centre = box.centre();
  return {.box = box, .keypoints = {centre, centre + across, centre, centre, centre}};
}

template <class T>
std::vector<T*> addresses_of(std::vector<T>& all) {
  std::vector<T*> addresses;
  for (T& one : all) addresses.push_back(&one);
  return addresses;
}

void move_towards(std::vector<Landmark>& points, std::span<const Landmark> others, float share) {
  for (std::size_t k = 0; k < points.size(); ++k) {
    points[k] = {std::lerp(points[k].x, others[k].x, share), std::lerp(points[k].y, others[k].y, share),
                 std::lerp(points[k].z, others[k].z, share)};
  }
}

}  // namespace

bool can_reduce(std::size_t points, std::size_t wanted) {
  if (wanted == points) return true;
  if (is_mesh(points)) return wanted == mesh_points || wanted == 68 || wanted == 5;
  return points == 68 && wanted == 5;
}

Landmarker::Landmarker(Backend& backend, std::shared_ptr<const models::Model> model, Scorer scorer)
    : backend_(backend),
      model_(std::move(model)),
      network_(backend, model_->graph),
      scorer_(std::move(scorer)) {}

void Landmarker::fit(std::span<Scene> scenes, int points) {
  std::vector<Subject> round;
  for (Scene& scene : scenes) {
    for (Face& face : scene.faces) {
      round.push_back({.scene = &scene, .face = &face, .guess = face});
      if (round.size() == faces_per_round) fit_round(std::exchange(round, {}), points);
    }
  }
  fit_round(std::move(round), points);
}

std::vector<float> Landmarker::believe(std::span<Scene> scenes) {
  std::vector<Subject> subjects;
  for (Scene& scene : scenes) {
    for (Face& face : scene.faces) subjects.push_back({.scene = &scene, .face = &face, .guess = face});
  }
  look_at(addresses_of(subjects));
  std::vector<float> beliefs;
  for (const Subject& subject : subjects) beliefs.push_back(subject.belief);
  return beliefs;
}

void Landmarker::fit_round(std::vector<Subject> subjects, int points) {
  const models::Manifest::Output& output = manifest().output;
  settle(addresses_of(subjects));
  if (output.presence >= 0 && is_mesh(output.points)) try_other_turns(subjects);
  for (Subject& subject : subjects) {
    Face& face = *subject.face;
    if (is_mesh(output.points)) {
      face.pose = pose_of(subject.points);
      face.pose->pitch -= output.level_pitch;
      if (subject.turned) face.keypoints.clear();  // The detector had them wrong too.
      if (face.score && !face.keypoints.empty()) face.pose->yaw = truer_yaw(face.pose->yaw, face.keypoints);
    }
    face.presence =
        output.presence >= 0 ? std::optional(ops::Activation::sigmoid(subject.belief)) : std::nullopt;
    const std::vector<Point> contours = ibug_points({.landmarks = subject.points});
    face.eyes_open = contours.empty() ? std::nullopt : std::optional(eyes_open_of(contours));
    face.quality.reset();
    keep_points(subject.points, points, face);
    if (!face.keypoints.empty()) continue;
    if (const auto five = five_points(face)) face.keypoints.assign(five->begin(), five->end());
  }
}

void Landmarker::settle(std::vector<Subject*> open) {
  const bool mesh = is_mesh(manifest().output.points);
  for (int iteration = 0; iteration < max_iterations && !open.empty(); ++iteration) {
    look_at(open);
    std::erase_if(open, [&](Subject* subject) {
      // A box from elsewhere may have any style, and tells no angle, so its first fit only locates it.
      const bool rough = iteration == 0 && subject->face->keypoints.empty();
      if (!rough) subject->doubt *= mesh ? doubt_about(subject->guess, subject->points) : 0;
      if (subject->doubt > 0) subject->guess = better_guess(subject->guess, subject->points);
      return subject->doubt == 0;
    });
  }
}

void Landmarker::try_other_turns(std::span<Subject> subjects) {
  std::vector<Subject> tries;
  for (Subject& subject : subjects) {
    if (!may_be_turned(*subject.face, subject.belief)) continue;
    for (const float turn : {90.F, 180.F, 270.F, 45.F, 135.F, 225.F, 315.F}) {
      const float angle = eye_angle(*subject.face) + turn * std::numbers::pi_v<float> / 180;
      tries.push_back({.scene = subject.scene,
                       .face = subject.face,
                       .guess = turned(*subject.face, angle),
                       .rival = &subject});
    }
  }
  drop_unlikely(tries);
  settle(addresses_of(tries));
  for (Subject& tried : tries) {
    Subject& subject = *tried.rival;
    // Where the detector has a word, the mesh need not be as sure, but must agree.
    if (subject.seen_at && std::cos(eye_angle({.landmarks = tried.points}) - *subject.seen_at) < 0.5F)
      continue;
    // A fit that has wandered to a neighbour is believable too.
    if (tried.belief < std::max(subject.seen_at ? 0 : convincing_belief,
                                subject.belief + (subject.turned ? 0 : clear_lead)) ||
        !contains(whole_box(*subject.face), tried.points[4].point()))
      continue;
    tried.seen_at = subject.seen_at;
    subject = std::move(tried);
    subject.turned = true;
  }
}

void Landmarker::drop_unlikely(std::vector<Subject>& tries) const {
  if (!scorer_ || tries.empty()) return;
  // Each face comes first as it was given, and then at each turn.
  std::vector<Scene> scenes;
  const Subject* rival = nullptr;
  for (const Subject& tried : tries) {
    if (std::exchange(rival, tried.rival) != tried.rival)
      scenes.push_back(
          {tried.scene->picture, tried.scene->from_source, {turned(*tried.face, eye_angle(*tried.face))}});
    scenes.back().faces.push_back(tried.guess);
  }
  const std::vector<float> scores = scorer_(scenes);
  if (scores.empty()) return;
  std::vector<Subject> likely;
  auto score = scores.begin();
  auto tried = tries.begin();
  for (const Scene& scene : scenes) {
    const float as_given = *score++;
    // The box of a face that was found the wrong way up is often off, and a fit may reach it only from
    // another angle.
    const auto best = std::max_element(score, score + std::ssize(scene.faces) - 1);
    std::optional<float>& seen_at = tried->rival->seen_at;
    if (!seen_at && *best > std::max(as_given + clear_score_lead, convincing_score))
      seen_at = eye_angle(tried[best - score].guess);
    for (std::size_t turn = 1; turn < scene.faces.size(); ++turn, ++tried) {
      if (*score++ >= as_given - score_noise || seen_at) likely.push_back(std::move(*tried));
    }
  }
  tries = std::move(likely);
}

void Landmarker::look_at(std::span<Subject* const> subjects) {
  if (subjects.empty()) return;
  if (subjects.size() > faces_per_round) {
    look_at(subjects.first(subjects.size() / 2));
    return look_at(subjects.subspan(subjects.size() / 2));
  }
  const models::Manifest::Input& input = manifest().input;
  std::vector<ops::Warp> warps;
  warps.reserve(subjects.size());
  for (const Subject* subject : subjects) {
    const Scene& scene = *subject->scene;
    const Affine region = input.framing.around == models::Framing::Around::face
                              ? scene.from_source * frame_face(subject->guess, input.framing, input.size)
                              : Affine::stretching(input.size, scene.picture.pixels.size);
    warps.push_back(input_warp(scene.picture, region, input.size, input));
  }
  const Readout readout(backend_, manifest(), network_.run(warps));
  for (std::size_t i = 0; i < subjects.size(); ++i) {
    Subject& subject = *subjects[i];
    std::vector<Landmark> found = readout.points(i);
    move_points(found, subject.scene->from_source.inverse() * warps[i].to_source * readout.to_input(),
                manifest());
    if (subject.doubt < 1) move_towards(found, subject.points, 1 - subject.doubt);
    subject.points = std::move(found);
    subject.belief = readout.belief(i);
  }
}

}  // namespace facemill::face
