#pragma once

#include <vector>

#include "backends/engine/graph/graph.h"
#include "backends/engine/layers/layer.h"

namespace edgert::engine {

// Refuses what can be seen without weights or shapes: an operator, an opset or a port's type.
void check_operators(const Graph& graph);

// The layers that compute a checked graph for these shapes of its inputs. Throws Refusal.
Network lower(const Graph& graph, const std::vector<Shape>& inputs, const Kernels& kernels);

}  // namespace edgert::engine
