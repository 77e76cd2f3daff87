#include "backends/engine/passes/passes.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "backends/engine/layers/fusable.h"

namespace edgert::engine {
namespace {

using LayerSlot = std::unique_ptr<Layer>;

// Who writes each buffer and how many read it, as they stood before a pass.
class Uses {
 public:
  explicit Uses(Network& network)
      : network_(network), writers_(network.buffers.size()), readers_(network.buffers.size()) {
    for (LayerSlot& layer : network.layers) {
      writers_[layer->output] = &layer;
      for (const Read& read : layer->reads()) ++readers_[read.buffer];
    }
  }

  LayerSlot& slot(const Map& map) const { return *writers_[map.buffer]; }

  // The layer that makes exactly `map`, if it is a Kind and has one reader.
  template <typename Kind>
  Kind* private_writer(const Map& map) const {
    const bool whole = map.channels == network_.buffers[map.buffer].channels;
    return whole && readers_[map.buffer] == 1 ? dynamic_cast<Kind*>(slot(map).get()) : nullptr;
  }

 private:
  const Network& network_;
  std::vector<LayerSlot*> writers_;
  std::vector<int> readers_;
};

void drop_unread(Network& network) {
  std::vector<bool> read(network.buffers.size());
  std::vector<LayerSlot>& layers = network.layers;
  for (auto layer = layers.rbegin(); layer != layers.rend(); ++layer) {
    if (!*layer) continue;
    const int output = (*layer)->output;
    if (read[output] || network.buffers[output].home == Buffer::Home::kOutput) {
      for (const Read& each : (*layer)->reads()) read[each.buffer] = true;
    } else {
      layer->reset();
    }
  }
  layers.erase(std::remove(layers.begin(), layers.end(), nullptr), layers.end());
}

bool all_are(const std::vector<float>& values, float value) {
  return std::all_of(values.begin(), values.end(), [&](float each) { return each == value; });
}

bool only_scales(const Pointwise* layer) {
  return layer != nullptr && !layer->residual && !layer->is_activated() && all_are(layer->shift, 0);
}

void replace_with_activation(LayerSlot& slot, const Map& input, Activation activation) {
  auto layer = std::make_unique<Pointwise>(input);
  layer->activation = std::move(activation);
  layer->output = slot->output;
  slot = std::move(layer);
}

// a * x + b * relu(x), as `edgert optimize` writes a PRelu.
void join_slopes(LayerSlot& slot, const Uses& uses) {
  const auto* sum = dynamic_cast<const Pointwise*>(slot.get());
  if (sum == nullptr || !sum->residual || sum->is_scaled() || sum->is_activated()) return;
  for (const auto& [a, b] :
       {std::pair(sum->input, *sum->residual), std::pair(*sum->residual, sum->input)}) {
    const auto* leak = uses.private_writer<Pointwise>(a);
    const auto* rest = uses.private_writer<Pointwise>(b);
    if (!only_scales(leak) || !only_scales(rest) || a.channels != b.channels) continue;
    const auto* relu = uses.private_writer<Pointwise>(rest->input);
    if (relu != nullptr && relu->input == leak->input &&
        relu->activation.spec.curve == Curve::kRelu && !relu->is_scaled() && !relu->residual)
      return replace_with_activation(slot, leak->input,
                                     {{Curve::kSlopes}, leak->scale, rest->scale});
  }
}

// x * sigmoid(x), and x * clamp(gain * x + bias).
void join_gate(LayerSlot& slot, const Uses& uses) {
  const auto* product = dynamic_cast<const Combination*>(slot.get());
  if (product == nullptr || product->how != Arithmetic::kMul) return;
  for (const auto& [x, other] :
       {std::pair(product->a, product->b), std::pair(product->b, product->a)}) {
    const auto* gate = uses.private_writer<Pointwise>(other);
    if (gate == nullptr || !(gate->input == x) || gate->residual) continue;
    const CurveSpec spec = gate->activation.spec;
    if (spec.curve == Curve::kSigmoid && !gate->is_scaled())
      return replace_with_activation(slot, x, {{Curve::kSilu}, {}, {}});
    if (spec.curve == Curve::kClamp && all_are(gate->scale, gate->scale[0]) &&
        all_are(gate->shift, gate->shift[0])) {
      return replace_with_activation(
          slot, x, {{Curve::kGate, spec.low, spec.high, gate->scale[0], gate->shift[0]}, {}, {}});
    }
  }
}

void scale_and_shift(Fusable& layer, const Pointwise& next) {
  for (int i = 0; i < layer.channels; ++i) {
    layer.scale[i] *= next.scale[i];
    layer.shift[i] = layer.shift[i] * next.scale[i] + next.shift[i];
  }
}

// One factor after a clamp or a gate, such as HardSwish's 1/6, goes into its limits.
bool absorb_factor(Fusable& layer, const Pointwise& next) {
  CurveSpec& spec = layer.activation.spec;
  const float factor = next.scale[0];
  const bool clamps = spec.curve == Curve::kClamp && !layer.residual;
  if (!only_scales(&next) || !all_are(next.scale, factor) || !(factor > 0 && factor <= 1) ||
      (!clamps && spec.curve != Curve::kGate))
    return false;
  if (clamps) scale_and_shift(layer, next);
  spec = {spec.curve, spec.low * factor, spec.high * factor, spec.gain * factor,
          spec.bias * factor};
  return true;
}

// Makes `layer` do the work of `next` too, if the order of a Fusable's steps allows.
bool absorb(Fusable& layer, const Pointwise& next) {
  if (layer.is_activated()) return absorb_factor(layer, next);
  if (layer.residual && (next.residual || next.is_scaled())) return false;
  if (next.residual && !layer.takes_residual()) return false;
  scale_and_shift(layer, next);
  if (next.residual) layer.residual = next.residual;
  layer.activation = next.activation;
  return true;
}

// The layer before moves into this one's place, where the residual is sure to be ready.
void fuse_backwards(LayerSlot& slot, const Uses& uses) {
  auto* next = dynamic_cast<Pointwise*>(slot.get());
  if (next == nullptr) return;
  const bool commutes =
      next->residual && next->residual->channels == next->channels && !next->is_scaled();
  if (commutes && next->residual->buffer > next->input.buffer)
    std::swap(next->input, *next->residual);
  for (int attempt = commutes ? 2 : 1; attempt > 0; --attempt) {
    auto* before = uses.private_writer<Fusable>(next->input);
    if (before != nullptr && absorb(*before, *next)) {
      before->output = next->output;
      LayerSlot& old_place = uses.slot(next->input);
      slot = std::move(old_place);
      return;
    }
    if (commutes) std::swap(next->input, *next->residual);
  }
}

}  // namespace

void simplify(Network& network) {
  drop_unread(network);
  // A gate shows only once its own parts are fused, and then lets more be fused.
  for (const auto pass : {join_slopes, fuse_backwards, join_gate, fuse_backwards}) {
    const Uses uses(network);
    for (LayerSlot& slot : network.layers) pass(slot, uses);
    drop_unread(network);
  }
}

}  // namespace edgert::engine
