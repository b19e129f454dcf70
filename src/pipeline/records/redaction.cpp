#include "pipeline/records/redaction.h"

#include <functional>
#include <utility>

#include "codec/video/clip.h"
#include "core/paths.h"
#include "pipeline/records/fields.h"

namespace facemill {

Visibility visibility_of(const FaceRecord& face) {
  if (face.keep) return Visibility::kept;
  return face.spare == Spare::spared ? Visibility::spared : Visibility::hidden;
}

Visibility visibility_of(const DroppedFace& face) {
  return face.visible ? Visibility::filtered : Visibility::hidden;
}

Record without_hidden_identities(Record record) {
  const auto forget = []<class Value>(const Field& field, Value&& value) {
    if (field.has(Field::identity)) value = std::remove_reference_t<Value>();
  };
  if (!record.faces) return record;
  for (FaceRecord& face : *record.faces) {
    // A visible face's `not_person` may name somebody who is hidden.
    face.not_person.clear();
    if (!is_hidden(face)) continue;
    visit_fields(forget, face);
    face.unknown.clear();
  }
  return record;
}

std::set<std::string> visible_people(const Record& record, std::optional<int> id) {
  std::set<std::string> names;
  if (!record.faces) return names;
  for (const FaceRecord& face : *record.faces) {
    if (!is_hidden(face) && !face.person.empty() && id.value_or(face.id) == face.id)
      names.insert(face.person);
  }
  return names;
}

bool is_redacted_picture(const Output& output) {
  return output.is_redacted() && !output.cell &&
         !has_extension(output.member.empty() ? output.path : output.member, "npy");
}

Record record_of_output(const Record& source, const Output& output) {
  const bool is_tiff = has_extension(output.path, "tif") || has_extension(output.path, "tiff");
  const bool holds_frames = source.time ? video::is_named_like_a_clip(output.path) : is_tiff;
  Record written{.path = output.path, .member = output.member, .name = source.name};
  if (holds_frames) written.frame = source.page();
  if (holds_frames) written.time = source.time;
  return written;
}

std::optional<Record> redacted_copy_of(const Record& record) {
  for (const Output& output : record.outputs) {
    if (is_redacted_picture(output) && output.step != "segment") return record_of_output(record, output);
  }
  return {};
}

void forget_redaction(Record& record) {
  if (!std::exchange(record.redacted, false)) return;
  std::erase_if(record.outputs, std::mem_fn(&Output::is_redacted));
  if (!record.faces) return;
  for (FaceRecord& face : *record.faces) std::erase_if(face.outputs, std::mem_fn(&Output::is_redacted));
}

}  // namespace facemill
