#pragma once

#include <nlohmann/json.hpp>

#include <optional>
#include <string>
#include <string_view>

#include "core/geometry.h"

namespace facemill::review {

using Json = nlohmann::ordered_json;

/// A record as its file has it. It changes only the fields that it must, and keeps the order of all. Faces go
/// by their places in its list. Throws InputError for what cannot be done.
class EditedRecord {
 public:
  explicit EditedRecord(std::string_view text);

  std::string text() const { return json_.dump(); }
  std::size_t face_count() const;
  const Json& face(std::size_t place) const;
  Box box(std::size_t place) const;
  std::optional<std::size_t> place_of_track(int track) const;

  /// A dropped face with this very box is taken up again.
  void add(const Box& box, std::optional<int> track);
  /// What was measured in the old box goes.
  void move(std::size_t place, const Box& box);
  void remove(std::size_t place);
  void renumber(std::size_t place, int track);
  void keep(std::size_t place, bool visible);
  /// An empty name takes the face out of its group for good. Unlike the others, it does not take back an
  /// approval.
  void name(std::size_t place, const std::string& person);
  /// Renames a group in each `not_person`.
  void rename_exclusions(const std::string& from, const std::string& to);
  /// The reviewer has seen who was spared, so those faces get `keep`.
  void approve();
  /// Takes the files of a redaction off the record, since they no longer show what it says.
  void forget_draft();

 private:
  Json& face_to_change(std::size_t place);
  void note(const char* state);

  Json json_;
};

/// The box as a record's JSON has it.
Json json_of(const Box& box);

}  // namespace facemill::review
