// The files that say what a data set holds. Each function adds to `problems` what it must leave out.
#pragma once

#include "train/data/labelled_set.h"

namespace facemill::train {

using Problems = std::vector<std::string>;

/// From classes.txt, and the names in images/ and masks/.
LabelledSet list_masked_pictures(const std::string& folder, Problems& problems, const Observer& observer);

/// From labels.jsonl, or records.
LabelledSet list_pictures_with_points(const std::string& path, Problems& problems);

}  // namespace facemill::train
