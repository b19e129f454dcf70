#pragma once

#include "pipeline/plan/plan.h"
#include "pipeline/step/task.h"
#include "vision/people/repeats.h"

namespace facemill::pipeline {

/// Drops each face that repeats an earlier one, and its outputs. It takes tasks in input order.
class UniqueFaces {
 public:
  UniqueFaces(float max_distance, NoFace no_face) : repeats_(max_distance), no_face_(no_face) {}

  void sift(Task& task);

 private:
  void remember(const Record& finished);
  void drop(Task& task, const std::set<int>& ids) const;

  people::Repeats repeats_;
  NoFace no_face_;
};

}  // namespace facemill::pipeline
