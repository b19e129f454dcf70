// What workers do for the tracking of a clip. tracking.h has the part that needs its frames in order.
#pragma once

#include "pipeline/faces/face_stage.h"

namespace facemill::pipeline {

/// Sets each frame's `findings`. Of its record it sets only `detector` and `search`.
void search_frames(FaceTools& tools, Tasks frames);
/// Fits the tracked faces of these frames, and names those of the samples. It drops no face.
void examine_frames(FaceTools& tools, Tasks frames, const TrackPlan& plan);

}  // namespace facemill::pipeline
