#pragma once

#include <list>
#include <optional>

#include "base/fork.h"
#include "edgert/preprocess.h"
#include "preprocess/plan.h"

namespace edgert::preprocess {

// Runs a valid recipe from any thread, and keeps its plans. It checks none of its arguments.
class Runner {
 public:
  // With `npu`, that replaces the recipe's layout and type.
  Runner(Recipe wanted, const PreprocessOptions& how, const std::optional<NpuLayout>& npu = {});

  // The recipe must have a size.
  void run(const Frame& frame, const std::optional<Region>& region, void* tensor);

  const Recipe recipe;
  const PreprocessOptions options;

 private:
  std::list<Plan> take_plan(const Plan::FrameKind& kind);

  const Kernels& kernels_;
  WorkerPool pool_;
  std::optional<Writer> writer_;
  BriefMutex mutex_;
  std::list<Plan> idle_;  // Most recently used first.
};

}  // namespace edgert::preprocess
