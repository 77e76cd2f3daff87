#include "preprocess/runner.h"

#include <algorithm>
#include <utility>

#include "simd/supported.h"

namespace edgert::preprocess {
namespace {

const Kernels& kernels_for(Isa isa) {
  simd::checked_isa(isa);
#if defined(EDGERT_AVX2) || defined(EDGERT_NEON)
  if (isa != Isa::kScalar) return simd_kernels();
#endif
  return scalar_kernels();
}

}  // namespace

Runner::Runner(Recipe wanted, const PreprocessOptions& how, const std::optional<NpuLayout>& npu)
    : recipe(std::move(wanted)),
      options{how.threads, how.isa ? *how.isa : active_isa()},
      kernels_(kernels_for(*options.isa)),
      pool_(how.threads - 1) {
  if (recipe.width && recipe.height) writer_.emplace(recipe, kernels_, npu);
}

void Runner::run(const Frame& frame, const std::optional<Region>& region, void* tensor) {
  std::list<Plan> mine = take_plan(Plan::kind_of(frame));
  mine.front().run(frame, region, tensor, pool_, options.threads);
  const std::lock_guard lock(mutex_);
  idle_.splice(idle_.begin(), mine);
}

// A list of one, because moving a node between lists does not allocate.
std::list<Plan> Runner::take_plan(const Plan::FrameKind& kind) {
  // Enough for a few cameras of different kinds to share one recipe without replanning.
  constexpr std::size_t kPlansKept = 8;
  std::list<Plan> taken;
  const std::lock_guard lock(mutex_);
  auto found =
      std::find_if(idle_.begin(), idle_.end(), [&](const Plan& plan) { return plan.suits(kind); });
  if (found == idle_.end() && idle_.size() >= kPlansKept) --found;
  if (found == idle_.end()) {
    taken.emplace_back(recipe, kernels_, writer_.value());
  } else {
    taken.splice(taken.begin(), idle_, found);
  }
  return taken;
}

}  // namespace edgert::preprocess
