#pragma once

#include "backends/engine/layers/layer.h"

namespace edgert::engine {

// Refuses a network unless it is of a kind that the engine runs faster than ONNX Runtime does.
void require_advantage(const Network& network);

}  // namespace edgert::engine
