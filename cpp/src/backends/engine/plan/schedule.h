// The order in which a network's rows are computed, and where they are kept.
#pragma once

#include <cstdint>
#include <vector>

#include "backends/engine/layers/layer.h"

namespace edgert::engine {

struct Step {
  const Layer* layer;
  Span rows;
};

// Large maps go through many layers a few rows at a time, so that they never leave the cache.
std::vector<Step> schedule(const Network& network);

// Gives each buffer its kept rows and its place in the arena, and returns the arena's floats.
std::int64_t place_buffers(Network& network, const std::vector<Step>& steps);

}  // namespace edgert::engine
