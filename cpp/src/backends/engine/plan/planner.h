// Plans one model for each shape of input that it meets.
#pragma once

#include <cstdint>
#include <filesystem>
#include <list>
#include <memory>
#include <vector>

#include "backends/backend.h"
#include "backends/engine/graph/graph.h"
#include "backends/engine/plan/plan.h"
#include "backends/engine/plan/take.h"

namespace edgert::engine {

// One thread at a time. All that can fail throws Refusal.
class Planner {
 public:
  static constexpr std::size_t kKeptPlans = 16;

  Planner(const std::filesystem::path& path, Take take, const Kernels& kernels);

  const backends::ModelInfo& info() const { return info_; }
  std::shared_ptr<const Plan> plan_for(const std::vector<Shape>& inputs);

 private:
  Network network_for(const std::vector<Shape>& inputs) const;
  void describe_free_outputs();

  const Take take_;
  const Kernels& kernels_;
  Graph graph_;  // Emptied if only one shape can come.
  backends::ModelInfo info_;
  SharedWeights weights_;
  std::list<std::pair<std::vector<Shape>, std::shared_ptr<const Plan>>> plans_;  // Latest first.
  int recent_misses_ = 0;
};

}  // namespace edgert::engine
