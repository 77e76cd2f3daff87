#include "backends/engine/plan/advantage.h"

#include "backends/engine/graph/refusal.h"

namespace edgert::engine {

void require_advantage(const Network& network) {
  Work work;
  for (const auto& layer : network.layers) layer->count(network.buffers[layer->output], work);
  // ONNX Runtime's own kernels serve a processor for which the engine has only portable ones.
  require(network.kernels != &portable_kernels(),
          "edgert's own engine has no kernels for this instruction set");
  require(work.light > 0, "the network has no light convolutions, where edgert's own engine gains");
  require(work.heavy <= work.light,
          "most of the work is in wide convolutions, where edgert's own engine gains nothing");
  require(work.matrix <= work.light,
          "most of the work is in matrix products, where edgert's own engine gains nothing");
  // Moving an element takes about as long as 16 multiply-adds.
  require(16 * work.moved <= work.light + work.heavy,
          "most of the work is outside convolutions, where edgert's own engine gains nothing");
}

}  // namespace edgert::engine
