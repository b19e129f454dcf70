// The folder of named photos that people are known by.
#pragma once

#include "pipeline/plan/face_plan.h"
#include "pipeline/step/step.h"
#include "vision/people/gallery.h"

namespace facemill::pipeline {

// Each of these throws UsageError if the folder, or a photo in it, is of no use.

/// The name of each photo's person.
std::vector<std::string> people_in(const std::string& folder);

/// It changes if a photo or a name does.
std::string fingerprint_of_references(const std::string& folder);

/// Embeds the photos once in a process, for any thread. Each must show one face.
const people::Gallery& load_gallery(Workbench& workbench, const FacePlan& plan);

}  // namespace facemill::pipeline
