#include "collection/cluster/albums.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>

#include "core/error.h"
#include "core/paths.h"
#include "core/text.h"

namespace facemill::cluster {
namespace {

/// It leaves room for the suffix of a draft.
constexpr std::size_t longest_name = NAME_MAX - 20;

}  // namespace

void Albums::add(Record& record) try {
  if (record.failed()) return;
  std::erase_if(record.outputs, [](const Output& output) { return output.step == "cluster"; });
  for (const std::string& person : record.people()) {
    const std::string path =
        settings_.names.fill({.name = record.name, .ext = extension_of(record.name), .person = person});
    place(record, path);
    record.outputs.push_back({.step = "cluster", .path = path});
  }
} catch (const InputError& error) {
  record.fail(error.code(), fmt::format("{}: {}", record.where(), error.what()));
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
  const bool is_photo_itself = there && record.member.empty() && is_same_file(path, record.path);
  const Bytes contents = is_photo_itself || (settings_.link && exists(record.path) && !there)
                             ? Bytes()
                             : pictures_.file_of(record);
  // So that a collection can be sorted again into the same folders.
  const bool is_done =
      is_photo_itself || (there && there->size == contents.size() && read_file(path) == contents);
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
                 : publish_file(path, contents, replace);
}

}  // namespace facemill::cluster
