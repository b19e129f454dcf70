#include "collection/review/edits.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <vector>

#include "core/boxes.h"
#include "core/error.h"

namespace facemill::review {
namespace {

bool has(const Json& object, const char* key) { return object.contains(key) && !object[key].is_null(); }

}  // namespace

Json json_of(const Box& box) {
  Json numbers = Json::array();
  for (const float value : {box.x, box.y, box.width, box.height})
    numbers.push_back(std::round(value * 100.) / 100);
  return numbers;
}

EditedRecord::EditedRecord(std::string_view text) : json_(Json::parse(text)) {}

std::size_t EditedRecord::face_count() const { return has(json_, "faces") ? json_["faces"].size() : 0; }

const Json& EditedRecord::face(std::size_t place) const {
  if (place >= face_count()) throw InputError("bad_record", "there is no such face");
  return json_["faces"][place];
}

Json& EditedRecord::face_to_change(std::size_t place) {
  face(place);
  return json_["faces"][place];
}

Box EditedRecord::box(std::size_t place) const {
  const Json& own = face(place);
  if (has(own, "box")) return {own["box"][0], own["box"][1], own["box"][2], own["box"][3]};
  std::vector<Point> points;
  for (const Json& point : own.at("landmarks")) points.push_back({point[0], point[1]});
  return bounds_of(points);
}

std::optional<std::size_t> EditedRecord::place_of_track(int track) const {
  for (std::size_t place = 0; place < face_count(); ++place) {
    if (face(place).value("track", Json()) == track) return place;
  }
  return {};
}

void EditedRecord::add(const Box& box, std::optional<int> track) {
  int id = 0;
  for (const char* list : {"faces", "dropped"}) {
    for (const Json& other : json_.value(list, Json()))
      id = std::max(id, has(other, "id") ? other["id"].get<int>() + 1 : 0);
  }
  Json added{{"id", id}, {"box", json_of(box)}};
  if (track) added["track"] = *track;
  if (json_.contains("outputs")) added["outputs"] = Json::array();
  json_["faces"].push_back(added);
  note("edited");
}

void EditedRecord::move(std::size_t place, const Box& box) {
  Json& moved = face_to_change(place);
  moved["box"] = json_of(box);
  for (const char* key :
       {"score", "keypoints", "landmarks", "pose", "sharpness", "presence", "align", "signature", "spare"})
    moved.erase(key);
  if (has(json_, "embedder")) moved.erase("embedding");
  note("edited");
}

void EditedRecord::remove(std::size_t place) {
  face(place);
  json_["faces"].erase(place);
  note("edited");
}

void EditedRecord::keep(std::size_t place, bool visible) {
  if (visible) face_to_change(place)["keep"] = true;
  if (!visible) face_to_change(place).erase("keep");
  note("edited");
}

void EditedRecord::name(std::size_t place, const std::string& person) {
  Json& named = face_to_change(place);
  if (has(named, "person")) named.erase("distance");  // So that no later run replaces the name.
  named["person"] = person;
  if (person.empty()) named.erase("person");
}

void EditedRecord::approve() { note("approved"); }

void EditedRecord::note(const char* state) {
  if (!has(json_, "faces")) json_["faces"] = Json::array();
  if (json_.contains("status")) json_["status"] = face_count() == 0 ? "no_face" : "ok";
  if (has(json_, "review") && !json_["review"].is_object())
    throw InputError("bad_record", "the record has a 'review' of your own; rename that field");
  json_["review"]["state"] = state;
  json_["review"]["time"] = fmt::format("{:%FT%T}Z", fmt::gmtime(std::time(nullptr)));
}

}  // namespace facemill::review
