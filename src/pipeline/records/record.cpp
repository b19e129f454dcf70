#include "pipeline/records/record.h"

#include <algorithm>
#include <utility>

#include "pipeline/records/json.h"

namespace facemill {
namespace {

void round_to(float& value, int decimals) {
  value = static_cast<float>(static_cast<double>(in_last_places(value, decimals)) / power_of_ten(decimals));
}

template <class... Floats>
void round_coordinates(Floats&... values) {
  (round_to(values, coordinate_decimals), ...);
}

}  // namespace

bool is_group_number(std::string_view person) {
  return person.starts_with('p') && person.size() > 1 &&
         person.find_first_not_of("0123456789", 1) == std::string_view::npos;
}

void Record::fail(std::string code, std::string message) {
  status = Status::error;
  error = {std::move(code), std::move(message)};
}

void Record::reject(std::string code, std::string message) {
  fail(std::move(code), std::move(message));
  status = Status::rejected;
}

void Record::forget_faces() {
  faces.reset();
  dropped.clear();
  landmarker.clear();
  embedder.clear();
  // An approval was of the old faces.
  if (std::exchange(review, ReviewState::none) != ReviewState::none)
    unknown = without_field(unknown, "review");
}

std::string Record::where() const {
  const std::string file = member.empty() ? path : path + ": " + member;
  return time ? file + ": frame " + std::to_string(frame.value_or(0)) : file;
}

std::vector<Output> Record::all_outputs() const {
  std::vector<Output> all = outputs;
  if (!faces) return all;
  for (const FaceRecord& face : *faces) all.insert(all.end(), face.outputs.begin(), face.outputs.end());
  return all;
}

std::set<std::string> Record::people(std::optional<int> id) const {
  std::set<std::string> names;
  if (!faces) return names;
  for (const FaceRecord& face : *faces) {
    if (!face.person.empty() && id.value_or(face.id) == face.id) names.insert(face.person);
  }
  return names;
}

FaceRecord* Record::find_face(int id) {
  if (!faces) return nullptr;
  const auto found =
      std::find_if(faces->begin(), faces->end(), [&](const auto& face) { return face.id == id; });
  return found == faces->end() ? nullptr : &*found;
}

void round_as_written(face::Face& face) {
  round_coordinates(face.box.x, face.box.y, face.box.width, face.box.height);
  for (Point& point : face.keypoints) round_coordinates(point.x, point.y);
  for (face::Landmark& point : face.landmarks) round_coordinates(point.x, point.y, point.z);
  if (face.pose) round_coordinates(face.pose->yaw, face.pose->pitch, face.pose->roll);
  for (std::optional<float>* ratio :
       {&face.score, &face.presence, &face.sharpness, &face.eyes_open, &face.quality}) {
    if (*ratio) round_to(**ratio, ratio_decimals);
  }
}

void round_as_written(std::vector<float>& embedding) {
  for (float& value : embedding) round_to(value, embedding_decimals);
}

}  // namespace facemill
