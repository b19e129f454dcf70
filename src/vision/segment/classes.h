// The numbers that a segmenter's classes get in masks.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "vision/models/manifest.h"
#include "vision/segment/segmenter.h"

namespace facemill::face {

enum class What : std::uint8_t { person, hair, parts };

/// The name of the built-in model for it.
std::string default_segmenter(What what);

/// For each of the model's classes. They are `Part` numbers if its manifest says so, and else its own.
std::vector<std::uint8_t> class_numbers(const models::Manifest& manifest);

/// Throws UsageError, listing the model's classes, for an unknown name. A model of parts may lack some of the
/// parts named, but not all.
ClassSet find_classes(const models::Manifest& manifest, const std::vector<std::string>& names);

/// The parts within a face that are not `chosen`, whose outlines an edit must respect. A model with classes
/// of its own has none.
ClassSet features_besides(const models::Manifest& manifest, const ClassSet& chosen);

/// Every class but the background.
inline ClassSet foreground() { return ClassSet{}.set().reset(0); }

}  // namespace facemill::face
