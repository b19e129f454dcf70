// The workers' part of the face stage: it finds, fits, names and filters faces, a batch at a time. tracking.h
// has the part that needs a clip's frames in order.
#pragma once

#include "pipeline/faces/face_tools.h"
#include "pipeline/plan/plan.h"
#include "pipeline/step/task.h"

namespace facemill::pipeline {

/// Deals with the faces that a record came with, before any search: it forgets or rejects them, as `needs`
/// asks.
void admit_record(Record& record, const FaceNeeds& needs);

/// Detects where a record has no `faces`, fits and measures what they lack, and applies the filters.
/// Afterwards every record has what `work` asks for, or has failed.
void provide_faces(FaceTools& tools, Items all, const FaceWork& work);

/// Sets each frame's `findings`. Of its record it sets only `detector` and `search`.
void search_frames(FaceTools& tools, Tasks frames);
/// Fits the tracked faces of these frames, and names those of the samples. It drops no face.
void examine_frames(FaceTools& tools, Tasks frames, const TrackPlan& plan);

}  // namespace facemill::pipeline
