// A face against the rules of a standard for ID photos.
#pragma once

#include <string>

#include "pipeline/records/record.h"
#include "vision/portrait/preset.h"

namespace facemill::steps {

/// Gives the face its `checks`, and returns in words why it fails them; empty if it passes.
std::string check_face(FaceRecord& face, const portrait::Measures& measures, const portrait::Preset& preset);

/// For --preset list.
std::string describe_presets();

}  // namespace facemill::steps
