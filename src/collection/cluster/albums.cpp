#include "collection/cluster/albums.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>

#include "core/error.h"
#include "core/paths.h"
#include "core/system/draft_file.h"
#include "core/text.h"

namespace facemill::cluster {
namespace {

/// It leaves room for the suffix of a draft.
constexpr std::size_t longest_name = NAME_MAX - 20;

/// A recording may be far larger than the memory, so files are read a piece at a time.
constexpr std::uint64_t piece_bytes = 1 << 20;

Bytes piece_of(const pipeline::FileSlice& slice, std::uint64_t at) {
  return slice.file.read_range(slice.offset + at, std::min(piece_bytes, slice.size - at));
}

bool holds_copy(const File& file, const pipeline::FileSlice& original) {
  for (std::uint64_t at = 0; at < original.size; at += piece_bytes) {
    if (file.read_range(at, piece_bytes) != piece_of(original, at)) return false;
  }
  return true;
}

void publish_copy(const std::string& path, const pipeline::FileSlice& original, Replace replace) {
  DraftFile copy(path, replace);
  for (std::uint64_t at = 0; at < original.size; at += piece_bytes)
    copy.write(text_of(piece_of(original, at)));
  copy.finish();
}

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
  const pipeline::FileSlice photo = pictures_.slice_of(record);
  // A collection can so be sorted again into the same folders.
  const bool is_done = there && ((record.member.empty() && is_same_file(path, record.path)) ||
                                 (there->size == photo.size && holds_copy(File::to_read(path), photo)));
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
