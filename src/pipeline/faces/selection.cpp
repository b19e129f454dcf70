#include "pipeline/faces/selection.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/cure.h"
#include "pipeline/records/redaction.h"
#include "vision/face/filters.h"

namespace facemill::pipeline {
namespace {

/// Whether the user has asked for a filter, or a step applies it for its own ends.
enum class Named : bool { no, yes };

/// Removes the faces to which `object` has an objection, and notes it.
template <class Object>
void drop_faces(Record& record, Named named, const Object& object) {
  std::erase_if(record.faces.value(), [&](const FaceRecord& face) {
    const std::optional<face::Objection> found = object(face);
    if (found)
      record.dropped.push_back({.id = face.id,
                                .reason = std::string(found->reason),
                                .box = face.box,
                                .value = found->value,
                                .visible = record.redacted && !is_hidden(face),
                                .limit = found->limit,
                                .by_named_filter = named == Named::yes});
    return found.has_value();
  });
}

struct Explanation {
  std::string_view reason;
  std::string_view words;
  Cure cure;
};

constexpr std::array<Explanation, 10> explanations{{
    {"min_size", "the face is too small", Cure::lower_min_size},
    {"min_presence", "the landmarker does not believe that this is a face", Cure::lower_min_presence},
    {"max_yaw", "the head is turned too far to the side", Cure::raise_max_yaw},
    {"max_pitch", "the head is tilted too far up or down", Cure::raise_max_pitch},
    {"min_sharpness", "the face is not sharp enough", Cure::lower_min_sharpness},
    {"min_eyes_open", "the eyes are not open enough", Cure::lower_min_eyes_open},
    {"min_quality", "the shot is not good enough", Cure::lower_min_quality},
    {"max_upscale", "too little resolution: the face would be enlarged too much", Cure::raise_max_upscale},
    {"head_cut", "the photo cuts the head off", Cure::allow_cut_heads},
    {"max_padded", "too little room around the head: too much of the crop is outside the photo",
     Cure::raise_max_padded},
}};

/// The code is the reason why the last face was dropped, or `no_face` if that is none of these.
void reject_as_faceless(Record& record) {
  if (record.dropped.empty())
    return record.reject("no_face", fmt::format("{}: no face was found", record.where()));
  const DroppedFace& last = record.dropped.back();
  const auto* why = std::ranges::find(explanations, last.reason, &Explanation::reason);
  if (why == explanations.end()) return record.reject("no_face", record.where() + ": no face is left");
  const std::string figures =
      !last.value ? "" : fmt::format(": {:.3g}, where the limit is {:.3g}", *last.value, last.limit);
  record.reject(last.reason,
                with_cure(fmt::format("{}: {}{}", record.where(), why->words, figures), why->cure));
}

}  // namespace

void filter_faces(Record& record, const face::Filters& filters) {
  if (record.failed()) return;
  drop_faces(record, Named::yes, [&](const FaceRecord& face) {
    return face::objection_to({.min_size = filters.min_size}, face);
  });
  // Someone who is blurred or looks away is still in the photo, so faces are counted before they are judged.
  if (const std::size_t count = record.faces.value().size();
      count > 1 && filters.faces == face::Selection::one) {
    return record.reject("several_faces",
                         fmt::format("{}: {} faces, where one is wanted", record.where(), count));
  }
  drop_faces(record, Named::yes, [&](const FaceRecord& face) { return face::objection_to(filters, face); });
}

void keep_people(Record& record, const std::vector<std::string>& names) {
  if (record.failed() || names.empty()) return;
  drop_faces(record, Named::yes, [&](const FaceRecord& face) {
    const bool wanted = std::find(names.begin(), names.end(), face.person) != names.end();
    return wanted ? std::nullopt : std::optional(face::Objection{"other_person"});
  });
}

void drop_cut_heads(Record& record, const std::set<int>& ids) {
  drop_faces(record, Named::no, [&](const FaceRecord& face) {
    return ids.contains(face.id) ? std::optional(face::Objection{"head_cut"}) : std::nullopt;
  });
}

void select_faces(Record& record, const face::Filters& filters) {
  const face::Selection selection = filters.faces;
  if (record.failed()) return;
  const std::vector<FaceRecord>& faces = record.faces.value();
  if (selection == face::Selection::one && faces.empty()) reject_as_faceless(record);
  if (selection != face::Selection::largest || faces.empty()) return;
  const auto by_area = [](const FaceRecord& a, const FaceRecord& b) {
    return face::prominence_of(a) < face::prominence_of(b);
  };
  const int largest = std::max_element(faces.begin(), faces.end(), by_area)->id;
  drop_faces(record, Named{filters.faces_named}, [&](const FaceRecord& face) {
    return face.id == largest ? std::nullopt : std::optional(face::Objection{"not_largest"});
  });
}

void filter_crops(Record& record, const face::Filters& filters) {
  if (record.failed()) return;
  drop_faces(record, Named::no, [&](const FaceRecord& face) {
    return face.align ? face::objection_to(filters, face.align->scale, face.align->padded) : std::nullopt;
  });
  select_faces(record, filters);
}

}  // namespace facemill::pipeline
