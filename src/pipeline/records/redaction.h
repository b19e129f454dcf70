// What a record says about its redaction: who stays visible, and which files have the others covered.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "pipeline/records/record.h"

namespace facemill {

/// Whether a face is covered, and if not, why.
enum class Visibility : std::uint8_t {
  hidden,
  kept,      ///< Its record says `keep`.
  spared,    ///< It was taken for a person who is to be spared.
  filtered,  ///< A filter of the command that redacts has dropped it.
};

/// This is the one rule. A step that covers faces first has `spare` and `visible` decided afresh, so before
/// it they tell what it is to do, and after it what it has done.
Visibility visibility_of(const FaceRecord& face);
Visibility visibility_of(const DroppedFace& face);
template <class AnyFace>
bool is_hidden(const AnyFace& face) {
  return visibility_of(face) == Visibility::hidden;
}

/// The record without what tells who its hidden faces are. Their users' own fields go too.
Record without_hidden_identities(Record record);
/// The names of the visible faces: of all, or of the one with this id.
std::set<std::string> visible_people(const Record& record, std::optional<int> id = {});

/// Whether the output is a picture by itself, and was made of redacted pixels.
bool is_redacted_picture(const Output& output);
/// The record of such a picture, for reading it. `source` is the record that lists it.
Record record_of_output(const Record& source, const Output& output);
/// The first redacted picture of the whole photo. A later step may have changed its size.
std::optional<Record> redacted_copy_of(const Record& record);
/// Makes the record ready for a new redaction, of which the files of an earlier draft are no part.
void forget_redaction(Record& record);

}  // namespace facemill
