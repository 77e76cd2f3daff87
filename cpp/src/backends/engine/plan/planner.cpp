#include "backends/engine/plan/planner.h"

#include <algorithm>
#include <utility>

#include "backends/engine/graph/refusal.h"
#include "backends/engine/operators/lowering.h"
#include "backends/engine/passes/passes.h"
#include "backends/engine/plan/advantage.h"

namespace edgert::engine {
namespace {

// Likely sizes for free dimensions.
struct Guess {
  std::int64_t batch;
  std::int64_t channels;
  std::int64_t side;
};

std::vector<Shape> guessed_shapes(const std::vector<TensorInfo>& inputs, const Guess& guess) {
  std::vector<Shape> shapes;
  for (const TensorInfo& input : inputs) {
    Shape& shape = shapes.emplace_back(input.shape);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const bool channels = axis == 1 && shape.size() == 4 && shape[3] < 0;
      if (shape[axis] < 0)
        shape[axis] = axis == 0 ? guess.batch : (channels ? guess.channels : guess.side);
    }
  }
  return shapes;
}

}  // namespace

Planner::Planner(const std::filesystem::path& path, Take take, const Kernels& kernels)
    : take_(take), kernels_(kernels), graph_(read_graph(path, check_operators)) {
  info_.device = "cpu";
  info_.metadata = std::move(graph_.metadata);
  for (const Port& port : graph_.inputs) info_.inputs.push_back(port.info);
  for (const Port& port : graph_.outputs) info_.outputs.push_back(port.info);
  const auto is_static = [](const TensorInfo& input) { return input.is_static(); };
  if (!std::all_of(info_.inputs.begin(), info_.inputs.end(), is_static)) {
    describe_free_outputs();
    return;
  }
  const std::shared_ptr<const Plan> plan = plan_for(guessed_shapes(info_.inputs, {}));
  for (std::size_t i = 0; i < info_.outputs.size(); ++i) {
    info_.outputs[i].shape = plan->output_shapes()[i];
    info_.outputs[i].dim_names.assign(info_.outputs[i].shape.size(), "");
  }
  graph_ = {};
}

// Files often leave out sizes that follow from the graph. Two trials show which those are, and
// whether the engine can run the graph at all. Every later plan is held to what they find.
void Planner::describe_free_outputs() {
  constexpr Guess kGuesses[] = {{1, 3, 256}, {3, 3, 448}};
  std::vector<std::vector<Shape>> found;
  for (const Guess& guess : kGuesses) {
    try {
      found.push_back(network_for(guessed_shapes(info_.inputs, guess)).output_shapes);
    } catch (const Refusal& refusal) {
      if (refusal.cause == Refusal::Cause::kModel || (take_ == Take::kWhereItWins && found.empty()))
        throw;
      return;
    }
  }
  const TensorInfo& input = info_.inputs[0];
  for (std::size_t i = 0; i < info_.outputs.size(); ++i) {
    const Shape& small = found[0][i];
    const Shape& large = found[1][i];
    if (small.size() != large.size()) continue;
    TensorInfo& output = info_.outputs[i];
    output.shape.resize(small.size(), -1);
    output.dim_names.resize(small.size());
    for (std::size_t axis = 0; axis < small.size(); ++axis) {
      std::string& name = output.dim_names[axis];
      if (small[axis] == large[axis]) {
        output.shape[axis] = small[axis];
        name.clear();
      } else if (name.empty() && small[axis] == kGuesses[0].batch &&
                 large[axis] == kGuesses[1].batch && !input.shape.empty()) {
        name = input.dim_names[0];
      }
    }
    graph_.outputs[i].info = output;
    graph_.outputs[i].has_rank = true;
  }
}

Network Planner::network_for(const std::vector<Shape>& inputs) const {
  Network network = lower(graph_, inputs, kernels_);
  simplify(network);
  if (take_ == Take::kWhereItWins) require_advantage(network);
  return network;
}

std::shared_ptr<const Plan> Planner::plan_for(const std::vector<Shape>& inputs) {
  const auto kept = std::find_if(plans_.begin(), plans_.end(),
                                 [&](const auto& each) { return each.first == inputs; });
  if (kept != plans_.end()) {
    plans_.splice(plans_.begin(), plans_, kept);
    recent_misses_ = std::max(recent_misses_ - 1, 0);
    return kept->second;
  }
  require(!graph_.outputs.empty(), "the input does not have the model's shape");
  // A plan costs about what a run or two do, so planning for every third run loses the lead.
  recent_misses_ += 3;
  require(take_ == Take::kAllItSupports || recent_misses_ <= 4 * static_cast<int>(kKeptPlans),
          "the input's shape changes too often");
  auto plan = std::make_shared<const Plan>(network_for(inputs), weights_);
  if (plans_.size() == kKeptPlans) plans_.pop_back();
  plans_.emplace_front(inputs, plan);
  return plan;
}

}  // namespace edgert::engine
