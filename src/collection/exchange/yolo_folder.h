#pragma once

#include <string>
#include <vector>

#include "codec/labels/labels.h"

namespace facemill::exchange {

/// A photo for each picture of a YOLO data set, also those without labels. `path` is its folder, its YAML
/// file, or a folder of labels alone for the pictures below `root`. Throws InputError.
std::vector<labels::Photo> read_yolo_folder(const std::string& path, const std::string& root);

}  // namespace facemill::exchange
