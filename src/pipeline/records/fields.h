// The one list of a record's fields, in the order in which they are written. Reading, writing and the schema
// all visit it, so a new field is a member in record.h and a line here.
#pragma once

#include <array>
#include <concepts>
#include <span>
#include <string_view>
#include <vector>

#include "pipeline/records/record.h"

namespace facemill {

/// No number in a record may be larger.
constexpr double max_magnitude = 1e9;

struct Field {
  enum Trait : unsigned {
    always = 1U << 0U,  ///< It is written even when it is empty.
    head = 1U << 1U,    ///< It says which input this is, so it is read even from a record that is refused.
    /// Users may have a field of their own by this name. A value of another form passes through untouched.
    shared = 1U << 2U,
    bytes = 1U << 3U,     ///< It need not be UTF-8, and then has a twin, NAME_base64.
    degrees = 1U << 4U,   ///< It has the decimals of a coordinate, and not of a ratio.
    geometry = 1U << 5U,  ///< It was measured in the face's box, and is lost when the box moves.
    identity = 1U << 6U,  ///< It tells who a face is, and is never published beside a hidden one.
  };

  std::string_view name;
  std::string_view description;
  unsigned traits = 0;
  bool applies = true;          ///< Whether the fields before it leave room for it.
  int least = 0;                ///< The bound of a whole number.
  double most = max_magnitude;  ///< The bound of a shared number, or of an array's length.

  bool has(Trait trait) const { return (traits & trait) != 0; }
};

/// Stands for a field that we keep as JSON text, among the unknown ones.
struct KeptAsText {};

/// Stands for the width or the height of a record, which is 0 if it is absent.
template <class MaybeConstRecord>
struct Side {
  MaybeConstRecord* of;
  int Size::*member;

  int get() const { return of->size ? *of->size.*member : 0; }
};

/// These are in the order of their enums.
constexpr std::array<std::string_view, 4> status_names{"ok", "no_face", "rejected", "error"};
constexpr std::array<std::string_view, 7> spare_names{
    "", "spared", "too_far", "ambiguous", "another_is_nearer", "doubtful", "unproven"};

constexpr std::span<const std::string_view> words_of(Status /*any*/) { return status_names; }
constexpr std::span<const std::string_view> words_of(Spare /*any*/) { return spare_names; }

template <class T>
concept Worded = requires(T value) {
  words_of(value);
};

/// A T or a const T.
template <class Object, class T>
concept Either = std::same_as<std::remove_const_t<Object>, T>;

// Each of these calls `visit(field, value)` for the fields of one kind of object.

template <Either<Record> R>
void visit_fields(auto& visit, R& record) {
  using enum Field::Trait;
  int version = record_version;
  visit({.name = "v", .description = "The version: 1", .traits = always, .least = 1}, version);
  visit({"path", "The file", always | head | bytes}, record.path);
  visit({"member", "The picture inside the tar at path", head | bytes}, record.member);
  visit({"name", "What fills the fields of an output's name", always | head | bytes}, record.name);
  visit({"status", "How it went", always}, record.status);
  visit({"error", "Why it was rejected or failed", always, record.failed()}, record.error);
  visit({.name = "width", .description = "Of the upright picture", .least = 1},
        Side<R>{&record, &Size::width});
  visit({.name = "height", .description = "Of the upright picture", .least = 1},
        Side<R>{&record, &Size::height});
  visit({"frame", "The page or frame, from 0", shared}, record.frame);
  visit({"time", "Of a clip's frame, in seconds", shared, record.frame.has_value()}, record.time);
  visit({"frames", "How many pages or frames the file has", shared}, record.frames);
  visit({"stream", "Which stream of a clip, where it has several pictures", shared}, record.stream);
  visit({"detector", "The networks that found the faces"}, record.detector);
  visit({"search", "How hard they looked: normal or thorough"}, record.search);
  visit({"landmarker", "The network that fitted the landmarks"}, record.landmarker);
  visit({"segmenter", "The model that made the mask"}, record.segmenter);
  visit({"embedder", "The network that made the embeddings", shared}, record.embedder);
  visit({"redacted", "True once redact has run on it", shared}, record.redacted);
  visit({"redacted_by", "The version, and the options of that redact", shared}, record.redacted_by);
  visit({"outputs", "The pictures of the whole photo", always}, record.outputs);
  visit({"dropped", "The faces that filters removed", record.faces ? always : 0U}, record.dropped);
  visit({.name = "faces", .description = "Largest first", .most = max_faces}, record.faces);
  visit({"review", "Its state is approved or edited", shared}, KeptAsText{});
  visit({"values", "What apply measured, by name", shared}, KeptAsText{});
}

void visit_fields(auto& visit, Either<FaceRecord> auto& face) {
  using enum Field::Trait;
  visit({"id", "A number that survives filtering", always}, face.id);
  visit({"box", "x, y, width and height", always}, face.box);
  visit({"score", "The detector's, 0 to 1", geometry}, face.score);
  visit({"keypoints", "The eyes, nose tip and mouth corners", geometry}, face.keypoints);
  visit({.name = "landmarks", .description = "Dense points", .traits = geometry, .most = max_landmarks},
        face.landmarks);
  visit({"pose", "In degrees", geometry}, face.pose);
  visit({"sharpness", "0 to 1", geometry}, face.sharpness);
  visit({"presence", "The landmarker's belief in the face, 0 to 1", geometry}, face.presence);
  visit({"eyes_open", "The narrower eye's height over its width", shared | geometry, true, 0, 1},
        face.eyes_open);
  visit({"quality", "How good a shot it is, 0 to 1", shared | geometry, true, 0, 1}, face.quality);
  visit({"keep", "Whether redact leaves the face visible"}, face.keep);
  visit({"track", "The same for one face through a shot", shared}, face.track);
  visit({"person", "A name, or p0, p1 and so on", shared | identity}, face.person);
  visit({"distance", "From that person: 1 - cosine", shared | identity, !face.person.empty(), 0, 2},
        face.distance);
  visit({"not_person", "The people whose groups it was taken out of", shared | identity}, face.not_person);
  visit({"spare", "Why a face like a spared person's is visible, or is not", shared | geometry | identity},
        face.spare);
  visit({"signature", "What copies of the face are known by, in base64", shared | geometry | identity},
        face.signature);
  visit({"embedding", "Numbers of unit length, if the record has an embedder", shared | geometry | identity,
         face.lists_embedding},
        face.embedding);
  visit({"align", "How the face's crop was cut", geometry}, face.align);
  visit({"outputs", "The pictures of this face", always}, face.outputs);
  visit({"values", "What apply measured, by name", shared}, KeptAsText{});
  visit({"checks", "For each of a preset's rules: value, min, max and pass", shared}, KeptAsText{});
}

void visit_fields(auto& visit, Either<Failure> auto& failure) {
  visit({"code", "It never changes", Field::always}, failure.code);
  visit({"message", "It names the file and the cause", Field::always}, failure.message);
}

void visit_fields(auto& visit, Either<Output> auto& output) {
  visit({"step", "The step that wrote it", Field::always}, output.step);
  visit({"path", "The file", Field::always | Field::bytes}, output.path);
  visit({"member", "Inside the tar at path", Field::bytes}, output.member);
  visit({"row", "Of the stacked tensor at path"}, output.row);
  visit({"cell", "Of the sheet at path, in reading order"}, output.cell);
  visit({"redacted", "Whether a later step made it of a redacted picture", Field::shared}, output.redacted);
}

void visit_fields(auto& visit, Either<DroppedFace> auto& dropped) {
  visit({"id", "The face's", Field::always}, dropped.id);
  visit({"reason", "The filter that removed it", Field::always}, dropped.reason);
  visit({"box", "x, y, width and height"}, dropped.box);
  visit({"value", "What the filter measured"}, dropped.value);
  visit({"visible", "Whether redact left it visible", Field::shared}, dropped.visible);
}

void visit_fields(auto& visit, Either<face::Pose> auto& pose) {
  constexpr unsigned angle = Field::always | Field::degrees;
  visit({"yaw", "Positive towards the image's right", angle}, pose.yaw);
  visit({"pitch", "Positive upwards", angle}, pose.pitch);
  visit({"roll", "Positive clockwise", angle}, pose.roll);
}

void visit_fields(auto& visit, Either<Alignment> auto& alignment) {
  visit({"matrix", "From the source's coordinates to the crop's", Field::always}, alignment.matrix);
  visit({"size", "The crop's width and height", Field::always}, alignment.size);
  visit({"scale", "Crop pixels per source pixel", Field::always}, alignment.scale);
  visit({"padded", "The share of the crop that lies outside the photo", Field::always}, alignment.padded);
  visit({"pad", "What fills that share"}, alignment.pad);
}

template <class T>
concept HasFields = requires(T object, int visitor) {
  visit_fields(visitor, object);
};

/// Whether a field with this value is left out of a record.
template <class T>
bool is_absent(const T& value) {
  if constexpr (requires { value.has_value(); }) {
    return !value.has_value();
  } else if constexpr (requires { value.empty(); }) {
    return value.empty();
  } else if constexpr (requires { value.member; } && !HasFields<T>) {
    return value.get() == 0;
  } else if constexpr (std::is_scalar_v<T>) {
    return value == T{};
  } else {
    return std::is_same_v<T, KeptAsText>;
  }
}

/// The names of a face's fields that have this trait.
inline std::vector<std::string_view> face_fields_with(Field::Trait trait) {
  std::vector<std::string_view> names;
  const auto visit = [&](const Field& field, const auto& /*value*/) {
    if (field.has(trait)) names.push_back(field.name);
  };
  const FaceRecord any;
  visit_fields(visit, any);
  return names;
}

}  // namespace facemill
