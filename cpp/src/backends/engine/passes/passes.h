#pragma once

#include "backends/engine/layers/layer.h"

namespace edgert::engine {

// Drops the layers that no output needs, and fuses elementwise work into the layers before it.
void simplify(Network& network);

}  // namespace edgert::engine
