// The files of models/, compiled in so that the program works wherever it is copied.
#pragma once

#include <string_view>
#include <vector>

#include "core/bytes.h"

namespace facemill::models {

std::vector<std::string_view> embedded_manifests();
/// An ONNX file without weights, by its name. It is empty if there is no such file.
ByteView embedded_graph(std::string_view name);

}  // namespace facemill::models
