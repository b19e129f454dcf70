#pragma once

#include <string>

#include "core/files.h"
#include "net/graph.h"

namespace facemill::net {

enum class InputLayout : std::uint8_t {
  as_in_file,
  nhwc,  ///< The first input is a picture: take it as NHWC even if the file says NCHW.
};

/// Imports an ONNX or TFLite model, told apart by content, and optimises it. Outputs keep the file's order
/// and layout. Throws ModelError, naming `source` and any op at fault.
Graph load_graph(ByteView model, const std::string& source, InputLayout layout);
Graph load_graph(const std::string& path, InputLayout layout);

}  // namespace facemill::net
