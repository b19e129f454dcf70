#include "engine/runtime/backend.h"

#include "core/error.h"
#include "engine/graph/graph.h"

namespace facemill {

DataType Backend::activations_for(const net::Graph& graph) const {
  return graph.needs_f32 ? DataType::f32 : traits().activations;
}

void Backend::require_same_size(std::size_t to, std::size_t from) {
  if (to != from) throw ShapeError("a copy's source and destination differ in size");
}

}  // namespace facemill
