#include "pipeline/sources/tar_indexes.h"

#include <algorithm>

#include "codec/tar/scan.h"
#include "core/error.h"
#include "core/hash.h"

namespace facemill::pipeline {

TarIndexes::Index TarIndexes::scan(const std::string& path) {
  constexpr std::size_t bytes_a_member = 128;
  Index index;
  const auto add = [&](TarSample sample) {
    for (const TarMember& member : sample) {
      index.places.emplace_back(hash_of(member.name), index.samples.size());
      index.bytes += bytes_a_member + member.name.size();
    }
    index.samples.push_back(std::move(sample));
  };
  try {
    scan_tar(path, {.sample = add, .keeps_members = true});
  } catch (const InputError&) {
    if (index.samples.empty()) throw;  // Otherwise the samples before the damage can still be read.
  }
  std::sort(index.places.begin(), index.places.end());
  return index;
}

void TarIndexes::make_room(std::size_t bytes) {
  // A few stay in any case, since threads work on neighbouring tars at once.
  constexpr std::size_t always_kept = 8;
  held_bytes_ += bytes;
  while (held_bytes_ > max_bytes_ && indexes_.size() >= always_kept) {
    const auto oldest = std::min_element(indexes_.begin(), indexes_.end(), [](const auto& a, const auto& b) {
      return a.second.last_use < b.second.last_use;
    });
    held_bytes_ -= oldest->second.bytes;
    indexes_.erase(oldest);
  }
}

TarSample TarIndexes::find(const std::string& path, const std::string& member) {
  const std::scoped_lock lock(mutex_);
  if (!indexes_.contains(path)) {
    Index scanned = scan(path);
    // A compressed tar is unpacked to a temporary file, so no more of those are kept than must be.
    if (!scanned.samples.empty() && scanned.samples[0][0].contents) scanned.bytes += max_bytes_;
    make_room(scanned.bytes);
    indexes_.emplace(path, std::move(scanned));
  }
  Index& index = indexes_.at(path);
  index.last_use = ++uses_;
  const std::pair<std::uint64_t, std::size_t> first{hash_of(member), 0};
  const auto place = std::lower_bound(index.places.begin(), index.places.end(), first);
  if (place == index.places.end() || place->first != first.first)
    throw InputError("not_found", "the tar has no such member");
  return index.samples[place->second];
}

}  // namespace facemill::pipeline
