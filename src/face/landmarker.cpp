#include "face/landmarker.h"

#include <algorithm>

#include "core/error.h"
#include "face/framing.h"
#include "face/mesh.h"
#include "face/outputs.h"
#include "picture/layer.h"

namespace facemill::face {
namespace {

/// Bounds the memory that outputs take, however many faces a batch has.
constexpr std::size_t faces_per_round = 1024;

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
  }

  void read(std::size_t sample, std::vector<Landmark>& points) const {
    points.resize(points_);
    const float* values = &values_[sample * points_ * axes_];
    for (Landmark& point : points) {
      point = {values[0], values[1], axes_ == 3 ? values[2] : 0.F};
      values += axes_;
    }
    if (refinements_.empty()) return;
    Refinements parts;
    for (std::size_t i = 0; i < parts.size(); ++i)
      parts[i] = &refinements_[i][sample * 2 * refinement_points[i]];
    refine_mesh(points, parts);
  }

  const Affine& to_input() const { return to_input_; }
  bool has_depth() const { return axes_ == 3; }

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
    const Box frame = picture::frame_of(manifest.input.size);
    to_input_ = Affine::translation({frame.x, frame.y});
    if (manifest.output.unit_range) to_input_ = to_input_ * Affine::scaling(frame.width, frame.height);
  }

  std::size_t points_;
  std::size_t axes_ = 2;
  std::vector<float> values_;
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

void keep_points(const std::vector<Landmark>& points, std::size_t wanted, Face& face) {
  if (is_mesh(points.size()) && wanted <= 68) {
    const std::array<Landmark, 68> ibug = ibug_of_mesh(points);
    face.landmarks.assign(ibug.begin(), ibug.end());
  } else {
    face.landmarks.assign(points.begin(),
                          is_mesh(wanted) ? points.begin() + static_cast<Index>(wanted) : points.end());
  }
  if (wanted >= face.landmarks.size()) return;
  const FivePoints five = five_points(face).value_or(FivePoints{});
  face.landmarks.clear();
  for (const Point& point : five) face.landmarks.push_back({point.x, point.y});
}

/// A face as a detector would have given it, judged by the landmarks that were fitted to it.
Face as_detected(const Face& fitted) {
  Face guess{.box = whole_box(fitted), .landmarks = fitted.landmarks};
  if (!is_mesh(fitted.landmarks.size())) return guess;
  const Affine turn = Affine::rotation(eye_angle(guess));
  const Affine level = turn.inverse();
  std::vector<Point> points;
  points.reserve(fitted.landmarks.size());
  for (const Landmark& point : fitted.landmarks) points.push_back(level(point.point()));
  // The mesh stops short of the hairline.
  const Box bounds = picture::bounds_of(points);
  const float side = 1.07F * std::max({bounds.width, bounds.height, 1.F});
  const Point centre = turn(bounds.centre() - Point{0, 0.04F * side});
  guess.box = {centre.x - side / 2, centre.y - side / 2, side, side};
  return guess;
}

}  // namespace

std::string choose_landmarker(const std::string& name, int points) {
  if (!name.empty()) return name;
  return points == mesh_points_with_irises ? "facemesh-iris" : "facemesh";
}

bool can_reduce(std::size_t points, std::size_t wanted) {
  if (wanted == points) return true;
  if (is_mesh(points)) return wanted == mesh_points || wanted == 68 || wanted == 5;
  return points == 68 && wanted == 5;
}

Landmarker::Landmarker(Backend& backend, std::shared_ptr<const models::Model> model)
    : backend_(backend), model_(std::move(model)), network_(backend, model_->graph) {}

void Landmarker::fit(std::span<Scene> scenes, int points) {
  std::vector<Subject> subjects;
  std::vector<Subject> rough;
  for (Scene& scene : scenes) {
    for (Face& face : scene.faces) {
      subjects.push_back({&scene, &face, face});
      if (face.keypoints.empty()) rough.push_back(subjects.back());
    }
  }
  // A box from elsewhere may have any style, and tells no angle, so a first fit only finds where to look.
  fit_once(rough, manifest().output.points);
  for (Subject& subject : subjects) {
    if (subject.face->keypoints.empty()) subject.guess = as_detected(*subject.face);
  }
  fit_once(subjects, points);
  for (const Subject& subject : rough) {
    if (const auto five = five_points(*subject.face))
      subject.face->keypoints.assign(five->begin(), five->end());
  }
}

void Landmarker::fit_once(std::span<const Subject> subjects, int points) {
  const models::Manifest::Input& input = manifest().input;
  std::vector<Landmark> found;
  for (std::size_t start = 0; start < subjects.size(); start += faces_per_round) {
    const std::span<const Subject> round =
        subjects.subspan(start, std::min(faces_per_round, subjects.size() - start));
    std::vector<ops::Warp> warps;
    warps.reserve(round.size());
    for (const auto& [scene, face, guess] : round) {
      const Affine region = input.framing.around == models::Framing::Around::face
                                ? scene->from_source * frame_face(guess, input.framing, input.size)
                                : Affine::stretching(input.size, scene->picture.pixels.size);
      warps.push_back(input_warp(scene->picture, region, input.size, input));
    }
    const Readout readout(backend_, manifest(), network_.run(warps));
    for (std::size_t i = 0; i < round.size(); ++i) {
      readout.read(i, found);
      move_points(found, round[i].scene->from_source.inverse() * warps[i].to_source * readout.to_input(),
                  manifest());
      if (is_mesh(found.size()) && readout.has_depth()) round[i].face->pose = pose_of(found);
      keep_points(found, points, *round[i].face);
    }
  }
}

}  // namespace facemill::face
