#include "pipeline/resume/kept_records.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "core/system/lines.h"
#include "core/system/messages.h"
#include "pipeline/records/json.h"

namespace facemill::pipeline {
namespace {

std::uint64_t hash_of_picture(const Record& record) {
  const std::string file = record.path.empty() ? "" : absolute_path(record.path);
  return hash_of(record.member, hash_of(file, record.frame.value_or(0)));
}

}  // namespace

KeptRecords::KeptRecords(const std::string& path)
    : old_(File::to_read(path)), merged_(canonical_path(path), Replace::yes) {
  old_.lock();
  LineReader lines(bytes_from(old_));
  std::uint64_t offset = 0;
  for (std::string line = lines.next(); !line.empty(); offset += line.size(), line = lines.next()) {
    const Record record = parse_record(line, "");
    const bool is_unreadable = record.failed() && !record.error.earlier;
    if (is_unreadable && offset != 0 && !line.ends_with('\n')) break;  // A killed run has left half of it.
    // What we cannot read may be somebody's work, so no input takes its place.
    unmet_.emplace(is_unreadable ? 0 : hash_of_picture(record),
                   OldLine{offset, line.size(), record.failed()});
  }
}

void KeptRecords::add(std::string_view line) {
  const std::uint64_t picture = hash_of_picture(parse_record(line, ""));
  const auto old = unmet_.lower_bound(picture);
  if (old == unmet_.end() || old->first != picture) return merged_.write(line);
  old->second.has_failed ? merged_.write(line) : copy(old->second);
  unmet_.erase(old);
}

void KeptRecords::copy(const OldLine& line) {
  const Bytes text = old_.read_range(line.offset, line.bytes);
  merged_.write(text_of(text));
  if (!text_of(text).ends_with('\n')) merged_.write("\n");
  ++kept_;
}

void KeptRecords::finish() {
  std::vector<OldLine> rest;
  for (const auto& [picture, line] : unmet_) rest.push_back(line);
  std::ranges::sort(rest, {}, &OldLine::offset);
  for (const OldLine& line : rest) copy(line);
  merged_.finish();
  notice(fmt::format("records that were there already, and stay as they are: {}", kept_));
}

}  // namespace facemill::pipeline
