#pragma once

#include <map>
#include <set>
#include <string>

#include "core/hash.h"
#include "core/paths.h"
#include "pipeline/records/record.h"

namespace facemill::cluster {

/// Tells one press of the shutter from another. A raw file and its JPEG twin are one shot.
inline std::uint64_t shot_of(const Record& record) {
  return hash_of(without_extension(record.member), hash_of(without_extension(record.path)));
}

/// The chosen shots of each person.
using BestShots = std::map<std::string, std::set<std::uint64_t>>;

}  // namespace facemill::cluster
