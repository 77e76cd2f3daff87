#include "backends/engine/plan/plan.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace edgert::engine {

Tensor SharedWeights::share(const Tensor& packed) {
  const auto is_gone = [](const Entry& entry) { return entry.owner.expired(); };
  entries_.erase(std::remove_if(entries_.begin(), entries_.end(), is_gone), entries_.end());
  for (const Entry& entry : entries_) {
    if (entry.bytes != packed.bytes()) continue;
    const std::shared_ptr<void> owner = entry.owner.lock();
    if (owner && std::memcmp(entry.data, packed.data(), entry.bytes) == 0)
      return {packed.dtype(), packed.shape(), entry.data, owner};
  }
  entries_.push_back({packed.owner(), packed.data(), packed.bytes()});
  return packed;
}

Plan::Plan(Network network, SharedWeights& weights)
    : network_(std::move(network)),
      steps_(schedule(network_)),
      arena_(place_buffers(network_, steps_)) {
  Preparation preparation{*network_.kernels, network_.buffers,
                          [&](const Tensor& packed) { return weights.share(packed); }};
  std::vector<bool> read(network_.buffers.size());
  for (const auto& layer : network_.layers) {
    layer->prepare(preparation);
    for (const Read& each : layer->reads()) read[each.buffer] = true;
  }
  scratch_ = preparation.scratch;
  // A constant is a part of the file's weights, and would keep them all.
  for (std::size_t i = 0; i < read.size(); ++i) {
    Buffer& buffer = network_.buffers[i];
    if (buffer.home == Buffer::Home::kConstant)
      buffer.constant = read[i] ? weights.share(buffer.constant.copy()) : Tensor();
  }
}

void Plan::run(const Tensor* inputs, const Tensor* outputs, float* workspace) const {
  const Memory memory{
      *network_.kernels, network_.buffers.data(), workspace, workspace + arena_, inputs, outputs};
  for (const Step& step : steps_) step.layer->run(memory, step.rows);
}

}  // namespace edgert::engine
