#pragma once

#include <set>
#include <string>
#include <vector>

#include "codec/labels/labels.h"

namespace facemill::exchange {

/// The photos' classes that are faces: those `named`, or else the only class, or else the one called "face".
/// Throws InputError if a named one is absent, or if none is named and a class that would be left out might
/// be a face.
std::set<std::string> classes_of_faces(const std::vector<labels::Photo>& photos,
                                       const std::vector<std::string>& named);

}  // namespace facemill::exchange
