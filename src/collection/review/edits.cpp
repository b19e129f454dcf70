#include "collection/review/edits.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <vector>

#include "core/boxes.h"
#include "core/error.h"
#include "pipeline/records/fields.h"

namespace facemill::review {
namespace {

bool has(const Json& object, const char* key) { return object.contains(key) && !object[key].is_null(); }

template <class Predicate>
void erase_from(Json& object, const char* list, const Predicate& is_unwanted) {
  if (has(object, list) && object[list].is_array())
    std::erase_if(object[list].get_ref<Json::array_t&>(), is_unwanted);
}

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
  erase_from(json_, "dropped",
             [&](const Json& dropped) { return dropped.value("box", Json()) == json_of(box); });
  Json added{{"id", id}, {"box", json_of(box)}};
  if (track) added["track"] = *track;
  if (json_.contains("outputs")) added["outputs"] = Json::array();
  json_["faces"].push_back(added);
  note("edited");
}

void EditedRecord::move(std::size_t place, const Box& box) {
  Json& moved = face_to_change(place);
  moved["box"] = json_of(box);
  for (const std::string_view key : face_fields_with(Field::geometry)) {
    // Without an embedder, an embedding is its user's own field.
    if (key != "embedding" || has(json_, "embedder")) moved.erase(std::string(key));
  }
  note("edited");
}

void EditedRecord::remove(std::size_t place) {
  face(place);
  json_["faces"].erase(place);
  note("edited");
}

void EditedRecord::renumber(std::size_t place, int track) {
  face_to_change(place)["track"] = track;
  note("edited");
}

void EditedRecord::keep(std::size_t place, bool visible) {
  Json& changed = face_to_change(place);
  if (visible) changed["keep"] = true;
  if (!visible) changed.erase("keep");
  if (changed.value("spare", Json()) == "spared") changed.erase("spare");
  note("edited");
}

void EditedRecord::name(std::size_t place, const std::string& person) {
  Json& named = face_to_change(place);
  const Json earlier = named.value("person", Json());
  if (!earlier.is_null()) named.erase("distance");  // So that no later run replaces the name.
  named["person"] = person;
  erase_from(named, "not_person", [&](const Json& name) { return name == person; });
  if (!person.empty()) return;
  named.erase("person");
  if (earlier.is_string()) named["not_person"].push_back(earlier);
}

void EditedRecord::rename_exclusions(const std::string& from, const std::string& to) {
  for (std::size_t place = 0; place < face_count(); ++place) {
    if (!has(face(place), "not_person")) continue;
    Json& names = face_to_change(place)["not_person"];
    std::replace(names.begin(), names.end(), Json(from), Json(to));
  }
}

void EditedRecord::approve() {
  for (std::size_t place = 0; place < face_count(); ++place) {
    if (face(place).value("spare", Json()) == "spared") face_to_change(place)["keep"] = true;
  }
  note("approved");
}

void EditedRecord::forget_draft() {
  const auto is_redacted = [](const Json& output) {
    return output.value("step", Json()) == "redact" || output.value("redacted", Json()) == true;
  };
  json_["redacted"] = true;
  erase_from(json_, "outputs", is_redacted);
  for (std::size_t place = 0; place < face_count(); ++place)
    erase_from(face_to_change(place), "outputs", is_redacted);
}

void EditedRecord::note(const char* state) {
  if (!has(json_, "faces")) json_["faces"] = Json::array();
  if (json_.contains("status")) json_["status"] = face_count() == 0 ? "no_face" : "ok";
  if (has(json_, "review") && !json_["review"].is_object())
    throw InputError("bad_record", "the record has a 'review' of your own; rename that field");
  json_["review"]["state"] = state;
  json_["review"]["time"] = fmt::format("{:%FT%T}Z", fmt::gmtime(std::time(nullptr)));
}

}  // namespace facemill::review
