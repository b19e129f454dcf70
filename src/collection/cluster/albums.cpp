#include "collection/cluster/albums.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <filesystem>

#include "collection/cluster/file_copies.h"
#include "core/error.h"
#include "core/paths.h"
#include "core/system/messages.h"
#include "core/text.h"
#include "pipeline/records/redaction.h"

namespace facemill::cluster {
namespace {

namespace fs = std::filesystem;

/// It leaves room for the suffix of a draft.
constexpr std::size_t longest_name = NAME_MAX - 20;

std::uint64_t hash_of_photo(const Record& record) { return hash_of(record.member, hash_of(record.path)); }

}  // namespace

std::string Albums::path_of(const Record& source, const std::string& person) const {
  return settings_.names.fill({.name = source.name, .ext = extension_of(source.name), .person = person});
}

/// Throws InputError if the record lists no file that may be copied.
Record Albums::source_of(const Record& record) const {
  if (!hides(record)) return {.path = record.path, .member = record.member, .name = record.name};
  std::optional<Record> copy = redacted_copy_of(record);
  if (!copy)
    throw InputError("redacted",
                     with_cure("it is redacted, and lists no redacted photo", Cure::use_originals));
  copy->name = fmt::format("{}.{}", without_extension(record.name),
                           extension_of(copy->member.empty() ? copy->path : copy->member));
  return *copy;
}

void Albums::find_earlier_copies(const Record& record) {
  if (record.failed()) return;
  const auto is_copy = [&](const std::string& path) {
    try {
      const std::optional<Record> redacted = redacted_copy_of(record);
      return holds_copy(path, pictures_.contents_of(record)) ||
             (redacted && holds_copy(path, pictures_.contents_of(*redacted)));
    } catch (const InputError&) {
      return false;
    }
  };
  for (const auto& [person, path] : numbered_.claim(record.name)) {
    const bool is_input = absolute_path(path) == absolute_path(record.path);
    if (!is_input && (settings_.existing == Existing::replace || is_copy(path))) {
      earlier_.push_back({person, path, hash_of_photo(record)});
    } else if (!is_input && settings_.existing == Existing::fail) {
      obstacles_.emplace(person, path);
    } else {
      occupied_.insert(person);
    }
  }
  for (const FaceRecord& face : record.faces.value()) {
    for (const std::string& person : face.not_person) {
      const std::string path = path_of(record, person);
      if (absolute_path(path) != absolute_path(record.path) && exists(path) && is_copy(path))
        earlier_.push_back({person, path, hash_of_photo(record), true});
    }
  }
}

std::set<std::string> Albums::occupied_numbers() const {
  std::set<std::string> numbers = numbered_.unclaimed();
  numbers.insert(occupied_.begin(), occupied_.end());
  return numbers;
}

void Albums::add(Record& record) try {
  if (record.failed()) return;
  const std::set<std::string> people = hides(record) ? visible_people(record) : record.people();
  if (people != record.people())
    notice(with_cure("the hidden faces of redacted records go into no album", Cure::use_originals));
  std::erase_if(record.outputs, [](const Output& output) { return output.step == "cluster"; });
  for (const std::string& person : people) {
    if (best_ && !(*best_)[person].contains(shot_of(record))) continue;
    if (const auto obstacle = obstacles_.find(person); obstacle != obstacles_.end())
      throw InputError("exists", with_cure(obstacle->second + " exists", Cure::skip_or_replace));
    const Record source = source_of(record);
    const std::string path = path_of(source, person);
    place(source, path);
    filled_.insert(person);
    placed_photos_.insert(hash_of_photo(record));
    record.outputs.push_back({.step = "cluster", .path = path, .redacted = hides(record)});
  }
} catch (const InputError& error) {
  record.fail(error.code(), fmt::format("{}: {}", record.where(), error.what()));
}

/// A run that was asked for only some people leaves the other albums alone.
std::size_t Albums::remove_stale_copies() {
  std::size_t count = 0;
  for (const auto& [person, path, photo, is_ruled_out] : earlier_) {
    const bool is_misplaced = is_ruled_out || filled_.contains(person) || placed_photos_.contains(photo);
    if (!is_misplaced || taken_.contains(hash_of(path))) continue;
    std::error_code error;
    const std::optional<FileStatus> status = status_of(path);
    if (!fs::is_symlink(path, error) && (!status || inputs_.protects(*status))) continue;
    if (fs::remove(path, error)) ++count;
    if (error) throw FatalError(fmt::format("cannot remove {}: {}", path, error.message()));
    // Only a folder that is empty can be removed.
    for (fs::path parent = fs::path(path).parent_path();
         parent.native().size() > folder().size() && ::rmdir(parent.c_str()) == 0;)
      parent = parent.parent_path();
  }
  return count;
}

void Albums::place(const Record& record, const std::string& path) {
  const std::uint64_t place = hash_of(path);
  const std::uint64_t placing = hash_of(record.member, hash_of(record.path, place));
  if (taken_.contains(placing)) return;  // Another page or frame of the same file.
  if (taken_.contains(place))
    throw InputError("duplicate",
                     with_cure(path + " is the place of an earlier photo", Cure::tell_files_apart));
  if (settings_.link && !record.member.empty())
    throw InputError("unwritable", "a picture inside a tar cannot be linked");
  if (std::ranges::any_of(split(path, '/'), [](auto part) { return part.size() > longest_name; }))
    throw InputError("unwritable", fmt::format("{}: the name is too long", path));

  const std::optional<FileStatus> there = status_of(path);
  const Blob photo = pictures_.contents_of(record);
  // A collection can so be sorted again into the same folders.
  const bool is_done =
      there && ((record.member.empty() && is_same_file(path, record.path)) || holds_copy(path, photo));
  if (there && !is_done && settings_.existing != Existing::skip) {
    if (inputs_.protects(*there))
      throw InputError("overwrites_input", with_cure(path + " is an input", Cure::other_output));
    if (settings_.existing == Existing::fail)
      throw InputError("exists", with_cure(path + " exists", Cure::skip_or_replace));
  }
  taken_.insert(place);
  taken_.insert(placing);
  if (is_done || (there && settings_.existing == Existing::skip)) return;
  const Replace replace = settings_.existing == Existing::replace ? Replace::yes : Replace::no;
  settings_.link ? publish_link(path, canonical_path(record.path), replace)
                 : publish_copy(path, photo, replace);
}

}  // namespace facemill::cluster
