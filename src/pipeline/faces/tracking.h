// The ordered nodes of the face stage. A clip's frames pass them in this order, and the workers in between:
//
//   mark key frames -> search -> track -> mark samples -> examine -> smooth
//
// Each node looks a bounded number of frames ahead.
#pragma once

#include "pipeline/step/frame_stream.h"
#include "vision/face/options.h"

namespace facemill::pipeline {

/// Finds the camera's motion and the cuts, and chooses the frames that get all of a thorough search. The
/// frames must have their `grey`.
Frames mark_key_frames(Frames frames, const face::Search& search);

/// Links the frames' findings into tracks, and gives faces to each record that has none.
Frames track_faces(Frames frames);
/// The most frames that `track_faces` holds, if it is given `rate` in a second.
std::size_t tracking_delay(double rate);

/// Chooses the frames whose faces are named: a few a second, and the first of each track.
Frames mark_samples(Frames frames);

class TrackDecisions;
/// Gives the decisions a frame's sample, or else its record.
void note_frame(TrackDecisions& decisions, const Task& frame);

/// Names and spares tracks as their frames pass, for a clip that cannot be read to its end first. A frame
/// waits for the sample after it.
Frames decide_on_the_way(Frames frames, double rate);
/// The frames that it holds.
std::size_t deciding_delay(double rate);

/// Takes the shake out of the landmarks that have just been fitted.
Frames smooth_landmarks(Frames frames);

}  // namespace facemill::pipeline
