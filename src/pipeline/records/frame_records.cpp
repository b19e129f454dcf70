#include "pipeline/records/frame_records.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "core/error.h"
#include "core/hash.h"
#include "pipeline/records/json.h"

namespace facemill {

void FrameRecords::add(const Record& record) {
  const std::string line = format_record(record);
  file_.write(bytes_of(line));
  places_.push_back({record.frame.value(), static_cast<std::uint32_t>(line.size()), end_});
  end_ += line.size();
  hash_ = hash_of(line, hash_);
  all_have_faces_ &= record.faces || record.failed();
}

void FrameRecords::sort() {
  std::sort(places_.begin(), places_.end(), [](const Place& a, const Place& b) { return a.frame < b.frame; });
  const auto twice = std::adjacent_find(places_.begin(), places_.end(),
                                        [](const Place& a, const Place& b) { return a.frame == b.frame; });
  if (twice != places_.end())
    throw InputError("bad_record", fmt::format("frame {} has two records", twice->frame));
}

Record FrameRecords::at(std::size_t index) const {
  const Place& place = places_[index];
  return parse_record(text_of(file_.read_range(place.offset, place.bytes)),
                      fmt::format("frame {}", place.frame));
}

}  // namespace facemill
