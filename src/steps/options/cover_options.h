// The options that say what `redact` hides, and `draw --cover` shows.
#pragma once

#include "pipeline/faces/covers.h"
#include "steps/options/arguments.h"

namespace facemill::steps {

Options cover_options();
/// Throws UsageError.
pipeline::CoverStyle read_cover_style(const Arguments& arguments, const pipeline::FacePlan& faces);
/// The same without --spare.
Options cover_shape_options();
pipeline::CoverStyle read_cover_shape(const Arguments& arguments);

}  // namespace facemill::steps
