#include "pipeline/faces/selection.h"

#include <fmt/format.h>

#include <algorithm>

#include "vision/face/filters.h"

namespace facemill::steps {
namespace {

/// Removes the faces to which `object` has an objection, and notes it.
template <class Object>
void drop_faces(Record& record, const Object& object) {
  std::erase_if(record.faces.value(), [&](const FaceRecord& face) {
    const std::optional<face::Objection> found = object(face);
    if (found)
      record.dropped.push_back({.id = face.id,
                                .reason = std::string(found->reason),
                                .box = face.box,
                                .value = found->value,
                                .limit = found->limit});
    return found.has_value();
  });
}

struct Explanation {
  std::string_view reason;
  std::string_view words;
};

/// For a photo that is rejected because its face was dropped. A reason that is not ours becomes `no_face`.
Explanation explain(std::string_view reason) {
  static constexpr std::array<Explanation, 8> explanations{{
      {"min_size", "the face is too small (--min-size)"},
      {"min_presence", "the landmarker does not believe that this is a face (--min-presence)"},
      {"max_yaw", "the head is turned too far to the side (--max-yaw)"},
      {"max_pitch", "the head is tilted too far up or down (--max-pitch)"},
      {"min_sharpness", "the face is not sharp enough (--min-sharpness)"},
      {"max_upscale", "too little resolution: the face would be enlarged too much (--max-upscale)"},
      {"head_cut", "the photo cuts the head off (--max-padded 1 allows it)"},
      {"max_padded",
       "too little room around the head: too much of the crop is outside the photo (--max-padded)"},
  }};
  for (const Explanation& explanation : explanations) {
    if (explanation.reason == reason) return explanation;
  }
  return {"no_face", "no face is left"};
}

void reject_as_faceless(Record& record) {
  if (record.dropped.empty())
    return record.reject("no_face", fmt::format("{}: no face was found", record.where()));
  const DroppedFace& last = record.dropped.back();
  const auto [code, words] = explain(last.reason);
  const std::string figures =
      !last.value ? "" : fmt::format(": {:.3g}, where the limit is {:.3g}", *last.value, last.limit);
  record.reject(std::string(code), fmt::format("{}: {}{}", record.where(), words, figures));
}

}  // namespace

void filter_faces(Record& record, const face::Filters& filters) {
  if (record.failed()) return;
  drop_faces(record, [&](const FaceRecord& face) {
    return face::objection_to({.min_size = filters.min_size}, face);
  });
  // Someone who is blurred or looks away is still in the photo, so faces are counted before they are judged.
  if (const std::size_t count = record.faces.value().size();
      count > 1 && filters.faces == face::Selection::one) {
    return record.reject("several_faces",
                         fmt::format("{}: {} faces, where one is wanted", record.where(), count));
  }
  drop_faces(record, [&](const FaceRecord& face) { return face::objection_to(filters, face); });
}

void keep_people(Record& record, const std::vector<std::string>& names) {
  if (record.failed() || names.empty()) return;
  drop_faces(record, [&](const FaceRecord& face) {
    const bool wanted = std::find(names.begin(), names.end(), face.person) != names.end();
    return wanted ? std::nullopt : std::optional(face::Objection{"other_person"});
  });
}

void drop_cut_heads(Record& record, const std::set<int>& ids) {
  drop_faces(record, [&](const FaceRecord& face) {
    return ids.contains(face.id) ? std::optional(face::Objection{"head_cut"}) : std::nullopt;
  });
}

void select_faces(Record& record, face::Selection selection) {
  if (record.failed()) return;
  const std::vector<FaceRecord>& faces = record.faces.value();
  if (selection == face::Selection::one && faces.empty()) reject_as_faceless(record);
  if (selection != face::Selection::largest || faces.empty()) return;
  const auto by_area = [](const FaceRecord& a, const FaceRecord& b) {
    return face::prominence_of(a) < face::prominence_of(b);
  };
  const int largest = std::max_element(faces.begin(), faces.end(), by_area)->id;
  drop_faces(record, [&](const FaceRecord& face) {
    return face.id == largest ? std::nullopt : std::optional(face::Objection{"not_largest"});
  });
}

void filter_crops(Record& record, const face::Filters& filters) {
  if (record.failed()) return;
  drop_faces(record, [&](const FaceRecord& face) {
    return face.align ? face::objection_to(filters, face.align->scale, face.align->padded) : std::nullopt;
  });
  select_faces(record, filters.faces);
}

}  // namespace facemill::steps
