// The workers' part of the face stage: it finds, fits, names and filters faces, a batch at a time.
// frame_work.h has what is particular to a clip's frames.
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

}  // namespace facemill::pipeline
