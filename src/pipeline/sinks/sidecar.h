#pragma once

#include "core/bytes.h"
#include "pipeline/step/item.h"

namespace facemill::pipeline {

/// JSON that says what a written picture of this size shows, in its own coordinates, and where it came from.
Bytes sidecar_of(const Record& record, const View& view, Size size);

}  // namespace facemill::pipeline
