#pragma once

#include <optional>
#include <vector>

#include "core/geometry.h"

namespace facemill::face {

struct Landmark {
  float x = 0;
  float y = 0;
  float z = 0;  ///< In pixels, away from the camera. Only the 468 and 478 point schemes have it.

  Point point() const { return {x, y}; }
};

/// Degrees: yaw is positive towards the image's right, pitch upwards, roll clockwise.
struct Pose {
  float yaw = 0;
  float pitch = 0;
  float roll = 0;
};

/// What is known about one face, in the pixels of some picture.
struct Face {
  int id = 0;
  Box box;
  std::optional<float> score;
  std::vector<Point>
      keypoints;  ///< None, or the eyes, nose tip and mouth corners, the subject's right first.
  std::vector<Landmark> landmarks;  ///< Their number tells the scheme: 5, 68, 468 or 478.
  std::optional<Pose> pose;
  std::optional<float> sharpness;
  std::optional<float> presence;   ///< 0 to 1: the landmarker's belief that it was shown a face.
  std::optional<float> eyes_open;  ///< The narrower eye's height over its width.
  std::optional<float> quality;    ///< 0 to 1: how good a shot it is.
};

}  // namespace facemill::face
