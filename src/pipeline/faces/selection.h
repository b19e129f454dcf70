// Applies the face filters and --faces to records.
#pragma once

#include "pipeline/records/record.h"
#include "vision/face/options.h"

namespace facemill::pipeline {

/// Drops faces by size, and by pose and sharpness where they have them. A record that has failed is left
/// alone.
void filter_faces(Record& record, const face::Filters& filters);
/// Drops the faces of all but these people, unless there are no names.
void keep_people(Record& record, const std::vector<std::string>& names);
void drop_cut_heads(Record& record, const std::set<int>& ids);

/// Obeys --faces. Call it once nothing more will be measured of the faces.
void select_faces(Record& record, const face::Filters& filters);
/// Applies --max-upscale and --max-padded to the faces that have `align`, then --faces.
void filter_crops(Record& record, const face::Filters& filters);

}  // namespace facemill::pipeline
