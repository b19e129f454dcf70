// Faces that come with a record, which every step would otherwise trust.
#pragma once

#include <span>

#include "pipeline/records/record.h"

namespace facemill::pipeline {

/// Gives a record its picture's size, and mends what a person or another program plainly meant otherwise,
/// with a notice. Throws InputError if it is of another picture, or for a face that cannot be meant.
void fit_to_picture(Record& record, Size picture);

}  // namespace facemill::pipeline
