#include "backends/engine/plan/advantage.h"

#include <string>

#include "backends/engine/graph/refusal.h"

namespace edgert::engine {

void require_advantage(const Network& network) {
  require(network.kernels != &portable_kernels(),
          "edgert's own engine has no kernels for this instruction set");
  Work work;
  double written = 0;
  for (const auto& layer : network.layers) {
    const Buffer& out = network.buffers[layer->output];
    layer->count(out, work);
    written += static_cast<double>(out.rows()) * out.width * out.channels;
  }
  const auto unless = [](bool holds, const std::string& what) {
    if (!holds) refuse(what + ", where edgert's own engine gains nothing");
  };
  require(work.light > 0, "the network has no light convolutions, where edgert's own engine gains");
  // It gains around the multiplying. With many steps for each result, little is left of that.
  constexpr double kMostSteps = 160;
  const double convolving = work.light + work.heavy + work.grouped;
  unless(work.heavy <= work.light && convolving <= kMostSteps * written,
         "most of the work is in wide convolutions");
  unless(16 * work.grouped <= convolving, "much of the work is in grouped convolutions");
  unless(work.matrix <= work.light, "most of the work is in matrix products");
  // Moving an element takes about as long as 16 multiply-adds.
  unless(16 * work.moved <= convolving, "most of the work is outside convolutions");
}

}  // namespace edgert::engine
