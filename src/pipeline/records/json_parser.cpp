#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

#include "core/error.h"
#include "core/text.h"
#include "pipeline/records/base64.h"
#include "pipeline/records/json.h"

namespace facemill {
namespace {

using Json = nlohmann::json;

constexpr std::string_view matrix_form = "[[a, b, c], [d, e, f]], and invertible";
constexpr std::string_view size_form = "[width, height]";
constexpr std::string_view status_key = R"(,"status":")";

[[noreturn]] void refuse(std::string_view field, std::string_view expected) {
  throw InputError("bad_record", fmt::format("'{}' must be {}", field, expected));
}

/// Looks at the text, so that a refusal comes before a tree is built.
void check_limits(std::string_view line) {
  if (line.size() > max_record_bytes) {
    throw InputError("too_large", fmt::format("a record may have {} bytes at most", max_record_bytes));
  }
  const JsonExtent extent = measure_json(line);
  if (extent.depth > max_record_depth)
    throw InputError("too_large", fmt::format("a record may nest {} deep at most", max_record_depth));
  // As a tree, each takes tens of times its text. No record that we write within the length comes near these.
  if (extent.objects_and_strings > 1'000'000 || extent.arrays > 4'000'000 || extent.commas > 12'000'000) {
    throw InputError(
        "too_large",
        "a record may have 1 million objects and strings, 4 million arrays and 12 million values at most");
  }
}

float number_of(const Json& value, std::string_view field) {
  if (!value.is_number() || std::fabs(value.get<double>()) > max_magnitude)
    refuse(field, "numeric, within 1e9");
  return value.get<float>();
}

/// Takes 3.0 too, which is how some tools write back a 3.
std::int64_t integer_of(const Json& value, std::string_view field, std::int64_t least) {
  const double number = value.is_number() ? value.get<double>() : -1;
  if (number < static_cast<double>(least) || number > max_magnitude || number != std::floor(number)) {
    refuse(field, fmt::format("a whole number from {}", least));
  }
  return static_cast<std::int64_t>(number);
}

/// An array of `least` to N numbers, filled up with zeros.
template <std::size_t N>
std::array<float, N> numbers_of(const Json& value, std::size_t least, std::string_view field,
                                std::string_view form) {
  if (!value.is_array() || value.size() < least || value.size() > N) refuse(field, form);
  std::array<float, N> numbers{};
  for (std::size_t i = 0; i < value.size(); ++i) numbers.at(i) = number_of(value[i], field);
  return numbers;
}

UnknownFields members_of(const Json& object) {
  if (object.empty()) return {};
  std::string members = object.dump(-1, ' ', /*ensure_ascii=*/true);
  members.front() = ',';
  members.pop_back();
  return members;
}

Box bounds_of(const std::vector<face::Landmark>& landmarks) {
  if (landmarks.empty()) refuse("faces", "objects with a 'box' or 'landmarks'");
  const auto [left, right] =
      std::minmax_element(landmarks.begin(), landmarks.end(), [](auto& p, auto& q) { return p.x < q.x; });
  const auto [top, bottom] =
      std::minmax_element(landmarks.begin(), landmarks.end(), [](auto& p, auto& q) { return p.y < q.y; });
  return {left->x, top->y, right->x - left->x, bottom->y - top->y};
}

/// Sorts the faces, and gives those without an id the lowest that are free.
void order_faces(std::vector<FaceRecord>& faces, const std::vector<DroppedFace>& dropped) {
  for (std::size_t place = 0; place < faces.size(); ++place) faces[place].place = place;
  std::stable_sort(faces.begin(), faces.end(), [](auto& p, auto& q) { return p.box.area() > q.box.area(); });
  std::set<int> taken;
  for (const FaceRecord& face : faces) {
    if (face.id >= 0 && !taken.insert(face.id).second) {
      throw InputError("bad_record", fmt::format("two faces have the 'id' {}", face.id));
    }
  }
  for (const DroppedFace& face : dropped) taken.insert(face.id);
  int next = 0;
  for (FaceRecord& face : faces) {
    while (taken.contains(next)) ++next;
    if (face.id < 0) face.id = next++;
  }
}

// Each `start` marks what has no default, and each `finish` checks an object once all its fields are read.

void start(auto& /*object*/) {}
void finish(auto& /*object*/) {}

void finish(Failure& failure) { failure.earlier = true; }

void start(Alignment& alignment) { alignment = {.matrix = Affine::scaling(0, 0), .scale = NAN}; }

void finish(Alignment& alignment) {
  if (alignment.matrix.scale() < 1e-6F) refuse("matrix", matrix_form);
  if (alignment.size == Size{}) refuse("size", size_form);
  if (std::isnan(alignment.scale)) alignment.scale = alignment.matrix.scale();
}

void start(FaceRecord& face) {
  face.id = -1;
  face.box.x = NAN;
}

void finish(FaceRecord& face) {
  if (!face.keypoints.empty() && face.keypoints.size() != 5) refuse("keypoints", "five points");
  if (std::isnan(face.box.x)) face.box = bounds_of(face.landmarks);
  face.lists_embedding = !face.embedding.empty();
  round_as_written(face);
  if (std::min(face.box.width, face.box.height) <= 0) refuse("box", "of a width and height above 0");
  if (std::max(face.box.width, face.box.height) > max_magnitude) refuse("landmarks", "less than 1e9 apart");
}

/// Visits the fields of one JSON object and takes them out of it, so that the unknown ones are left. Null
/// counts as absent.
class ObjectReader {
 public:
  /// `record` is the one that the object belongs to, as far as it has been read.
  ObjectReader(Json object, std::string_view name, const Record& record)
      : object_(std::move(object)), record_(record) {
    if (!object_.is_object()) refuse(name, "made of JSON objects");
  }

  /// From now on, only the fields that say which input this is are read.
  void fail(const InputError& error) {
    if (!failure_) failure_ = error;
  }

  template <class Object>
  void read_into(Object& object) {
    visit_fields(*this, object);
    if constexpr (requires { object.unknown; }) object.unknown = members_of(object_);
    if (failure_) throw InputError(*failure_);
  }

  void operator()(const Field& /*field*/, KeptAsText /*value*/) {}

  template <class T>
  void operator()(const Field& field, T&& value) {
    if (field.has(Field::shared)) return read_if_ours(field, value);
    Json given = take(field.name);
    Json twin = field.has(Field::bytes) ? take(std::string(field.name) + "_base64") : Json();
    if (!field.applies || (failure_ && !field.has(Field::head))) return;
    try {
      if (!given.is_null()) read(given, field, value);
      if constexpr (std::is_same_v<T, std::string&>) {
        if (field.has(Field::bytes)) prefer_exact_bytes(twin, field, value);
      }
    } catch (const InputError& error) {
      fail(error);
    }
  }

 private:
  Json take(std::string_view name) {
    const auto found = object_.find(name);
    if (found == object_.end()) return {};
    Json value = std::move(*found);
    object_.erase(found);
    return value;
  }

  /// A value of another form is the user's own, and stays among the unknown fields.
  template <class T>
  void read_if_ours(const Field& field, T& value) try {
    const auto found = object_.find(field.name);
    if (found == object_.end() || !field.applies) return;
    if (found->is_number() && (*found < 0 || *found > field.most)) return;
    T ours = value;
    read(*found, field, ours);
    if (is_absent(ours)) return;
    value = std::move(ours);
    object_.erase(found);
  } catch (const InputError&) {
    return;
  }

  /// The twin in base64 counts only while the text is still the one that it was written with.
  static void prefer_exact_bytes(Json& twin, const Field& field, std::string& value) {
    std::string encoded;
    if (!twin.is_null()) read(twin, field, encoded);
    if (const std::string exact = from_base64(encoded); value.empty() || as_utf8(exact) == value)
      value = exact;
    if (value.find('\0') == std::string::npos) return;
    value.clear();
    refuse(field.name, "free of NUL characters");
  }

  static void read(Json& given, const Field& field, std::string& value) {
    if (!given.is_string()) refuse(field.name, "a string");
    value = given.get<std::string>();
  }

  static void read(Json& given, const Field& field, bool& value) {
    if (!given.is_boolean()) refuse(field.name, "true or false");
    value = given;
  }

  template <std::signed_integral Integer>
  static void read(Json& given, const Field& field, Integer& value) {
    value = static_cast<Integer>(integer_of(given, field.name, field.least));
  }

  template <std::floating_point Real>
  static void read(Json& given, const Field& field, Real& value) {
    number_of(given, field.name);
    value = given.get<Real>();
  }

  template <Worded Enum>
  static void read(Json& given, const Field& field, Enum& value) {
    std::string word;
    read(given, field, word);
    const std::span words = words_of(value);
    const auto found = word.empty() ? words.begin() : std::ranges::find(words, word);
    if (found == words.end()) refuse(field.name, fmt::format("one of {}", fmt::join(words, ", ")));
    value = static_cast<Enum>(found - words.begin());
  }

  static void read(Json& given, const Field& field, Side<Record> value) {
    if (!value.of->size) value.of->size.emplace();
    read(given, field, *value.of->size.*value.member);
  }

  static void read(Json& given, const Field& field, Point& value) {
    const auto [x, y] = numbers_of<2>(given, 2, field.name, "[x, y] pairs");
    value = {x, y};
  }

  static void read(Json& given, const Field& field, face::Landmark& value) {
    const auto [x, y, z] = numbers_of<3>(given, 2, field.name, "[x, y] or [x, y, z] points");
    value = {x, y, z};
  }

  static void read(Json& given, const Field& field, Box& value) {
    const auto [x, y, width, height] = numbers_of<4>(given, 4, field.name, "[x, y, width, height]");
    value = {x, y, width, height};
  }

  static void read(Json& given, const Field& field, Size& value) {
    if (!given.is_array() || given.size() != 2) refuse(field.name, size_form);
    value = {static_cast<int>(integer_of(given[0], field.name, 1)),
             static_cast<int>(integer_of(given[1], field.name, 1))};
  }

  static void read(Json& given, const Field& field, Affine& value) {
    if (!given.is_array() || given.size() != 2) refuse(field.name, matrix_form);
    const auto [a, b, c] = numbers_of<3>(given[0], 3, field.name, matrix_form);
    const auto [d, e, f] = numbers_of<3>(given[1], 3, field.name, matrix_form);
    value = {a, b, c, d, e, f};
  }

  template <HasFields Object>
  void read(Json& given, const Field& field, Object& value) const {
    start(value);
    // In a record that names no embedder, an embedding is its user's own field.
    if constexpr (std::is_same_v<Object, FaceRecord>) value.lists_embedding = !record_.embedder.empty();
    ObjectReader(std::move(given), field.name, record_).read_into(value);
    finish(value);
  }

  template <class T>
  void read(Json& given, const Field& field, std::optional<T>& value) const {
    T made{};
    read(given, field, made);
    value = std::move(made);
  }

  template <class T>
  void read(Json& given, const Field& field, std::vector<T>& value) const {
    if (!given.is_array()) refuse(field.name, "an array");
    if (static_cast<double>(given.size()) > field.most)
      throw InputError("too_large", fmt::format("a record may have {} {} at most", field.most, field.name));
    std::vector<T> all(given.size());
    for (std::size_t i = 0; i < all.size(); ++i) read(given[i], field, all[i]);
    value = std::move(all);
  }

  Json object_;
  const Record& record_;
  std::optional<InputError> failure_;
};

/// Release 0.1.0 did not write `redacted`, and left dropped faces visible.
void mark_if_redacted_before(Record& record) {
  const auto is_by_redact = [](const Output& output) { return output.step == "redact"; };
  if (record.redacted || record.unknown.find(R"("redacted":)") != std::string::npos) return;
  record.redacted =
      record.error.code == "normal_search" || std::ranges::any_of(record.all_outputs(), is_by_redact);
  for (DroppedFace& face : record.dropped) face.visible |= record.redacted;
}

/// Where it throws, `record` has what could be saved.
void read_record(Json object, Record& record) {
  const Json version = object.is_object() ? object.value("v", Json()) : Json();
  const Json::json_pointer review("/review/state");
  if (object.contains(review) && object[review].is_string())
    record.review = value_of(review_states, object[review].get<std::string>()).value_or(ReviewState::none);
  ObjectReader reader(std::move(object), "records", record);
  if (version.is_number() && version > record_version)
    reader.fail(
        {"newer_version", fmt::format("a record of version {} needs a newer facemill", version.dump())});
  reader.read_into(record);
  std::optional<std::vector<FaceRecord>> faces = std::exchange(record.faces, {});
  if (record.path.empty() && !record.failed()) refuse("path", "given");
  if (faces) order_faces(*faces, record.dropped);
  record.faces = std::move(faces);
  mark_if_redacted_before(record);
}

Json object_of(const UnknownFields& fields) {
  return Json::parse("{" + fields.substr(fields.empty() ? 0 : 1) + "}");
}

Json parse_json(std::string_view line) {
  check_limits(line);
  try {
    return Json::parse(line);
  } catch (const Json::parse_error& error) {
    const std::size_t at = std::clamp<std::size_t>(error.byte, 1, line.size() + 1) - 1;
    if (line.substr(0, at).ends_with("}\r"))
      throw InputError("bad_record", "the records' lines end in CR alone");
    throw InputError("bad_record",
                     fmt::format("not {} at byte {}, '{}'", as_utf8(line) == line ? "valid JSON" : "UTF-8",
                                 at + 1, line.substr(at, 16)));
  } catch (const Json::out_of_range&) {
    throw InputError("bad_record", "a number is too large");
  }
}

}  // namespace

Record parse_record(std::string_view line, std::string_view where) {
  Record record;
  try {
    read_record(parse_json(line), record);
  } catch (const InputError& error) {
    record.fail(error.code(), fmt::format("{}: {}", where, error.what()));
  }
  return record;
}

UnknownFields with_members(const UnknownFields& fields, const std::string& key, std::string_view members) {
  Json all = object_of(fields);
  if (!all[key].is_object()) all[key] = Json::object();
  all[key].update(Json::parse(members));
  return members_of(all);
}

UnknownFields without_field(const UnknownFields& fields, const std::string& key) {
  Json all = object_of(fields);
  all.erase(key);
  return members_of(all);
}

Record parse_record_head(std::string_view line) {
  if (const std::size_t status = line.find(status_key); status != std::string_view::npos) {
    Record head = parse_record(fmt::format("{}}}", line.substr(0, status)), "");
    if (!head.path.empty() && !head.name.empty()) return head;
  }
  return parse_record(line, "");
}

Status status_of_line(std::string_view line) {
  // Quotes inside the strings before it are escaped, so the first match is the record's own.
  const std::string_view value = line.substr(line.find(status_key) + status_key.size());
  const auto* found = std::find(status_names.begin(), status_names.end(), value.substr(0, value.find('"')));
  return static_cast<Status>(found - status_names.begin());
}

}  // namespace facemill
