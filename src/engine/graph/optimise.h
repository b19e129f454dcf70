#pragma once

#include "engine/graph/shapes.h"

namespace facemill::net {

/// Fuses into convolutions what precedes and follows them, drops whatever no output needs, and puts the nodes
/// in the order that Graph promises. `shapes` are for any one size that works; values get new numbers.
void optimise(Graph& graph, Shapes shapes);

/// The dropping and ordering alone, for a graph whose nodes have been changed.
void tidy(Graph& graph);

}  // namespace facemill::net
