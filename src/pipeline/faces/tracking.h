// The ordered nodes of the face stage. A clip's frames pass them in this order, and the workers in between:
//
//   mark key frames -> search -> track -> mark samples -> examine -> smooth
//
// Each node looks a bounded number of frames ahead.
#pragma once

#include "pipeline/step/frame_stream.h"

namespace facemill::pipeline {

// `rate` is the number of frames that a node is given in a second.

/// Finds the camera's motion and the cuts, and chooses the frames that get all of a thorough search. The
/// frames must have their `grey`.
Frames mark_key_frames(Frames frames, double rate);

/// Links the frames' findings into tracks, and gives faces to each record that has none. `ends_tracks` is
/// false where some records come with tracks of their own, whose numbers ours may share.
Frames track_faces(Frames frames, double rate, bool ends_tracks);
/// The most frames that `track_faces` holds.
std::size_t tracking_delay(double rate);

/// Chooses the frames whose faces are named: a few a second, and the first of each track.
Frames mark_samples(Frames frames, double rate);

/// Takes the shake out of the landmarks that have just been fitted.
Frames smooth_landmarks(Frames frames);

}  // namespace facemill::pipeline
