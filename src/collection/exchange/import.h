#pragma once

#include <functional>
#include <string>
#include <vector>

#include "collection/exchange/formats.h"
#include "pipeline/records/record.h"

namespace facemill::exchange {

struct ImportSettings {
  Format format;
  std::string path;
  std::string root;  ///< The pictures' folder, or the one clip. Empty: they are looked for near the labels.
  std::vector<std::string> kinds;  ///< Those that are faces. Empty: the only one, or those named so.
};

/// Gives a record these faces, the largest first. `map` leads to its coordinates. Throws InputError.
void take_faces(Record& record, std::span<const labels::Face> labelled, const Affine& map, Size upright);

/// Visits a record for each photo. Throws InputError, naming the file, if the labels cannot be read at all.
void import_labels(const ImportSettings& settings, const std::function<void(const Record&)>& visit);

}  // namespace facemill::exchange
