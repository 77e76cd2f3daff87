#pragma once

#include "backends/engine/operators/call.h"

namespace edgert::engine {

using Operator = void (*)(Call& call);

// Null if the engine has none for the node.
Operator find_operator(const Node& node);

}  // namespace edgert::engine
