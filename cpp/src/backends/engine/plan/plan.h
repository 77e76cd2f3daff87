#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "backends/engine/plan/schedule.h"

namespace edgert::engine {

// Lets the plans of one model share their packed weights. One thread at a time.
class SharedWeights {
 public:
  Tensor share(const Tensor& packed);

 private:
  struct Entry {
    std::weak_ptr<void> owner;
    void* data;
    std::size_t bytes;
  };

  std::vector<Entry> entries_;
};

// A network that is ready to run. It holds nothing of the graph that it came from.
class Plan {
 public:
  // Throws Refusal.
  Plan(Network network, SharedWeights& weights);

  const std::vector<Shape>& output_shapes() const { return network_.output_shapes; }
  std::int64_t workspace_floats() const { return arena_ + scratch_ + kOverread; }

  // Allocates nothing. Threads may run it at once, each with its own workspace.
  void run(const Tensor* inputs, const Tensor* outputs, float* workspace) const;

 private:
  Network network_;
  std::vector<Step> steps_;
  std::int64_t arena_ = 0;
  std::int64_t scratch_ = 0;
};

}  // namespace edgert::engine
