#pragma once

#include <vector>

#include "codec/labels/labels.h"
#include "pipeline/sources/stored_records.h"

namespace facemill::exchange {

/// The masks of the whole photo that `segment` has written for a record. Throws InputError.
std::vector<labels::Mask> masks_of(const Record& record, pipeline::RecordPictures& pictures);

}  // namespace facemill::exchange
