// Layers that can take over the elementwise work that follows them.
#pragma once

#include <optional>
#include <vector>

#include "backends/engine/layers/layer.h"

namespace edgert::engine {

struct Activation {
  CurveSpec spec;
  std::vector<float> slope;  // For each channel, if the curve has them.
  std::vector<float> rest;
};

// Writes activation(own work * scale + shift + residual).
class Fusable : public Layer {
 public:
  explicit Fusable(int channel_count);

  virtual bool takes_residual() const { return true; }
  bool is_scaled() const;  // Or shifted.
  bool is_activated() const { return activation.spec.curve != Curve::kNone; }
  void prepare(Preparation& preparation) override;

  const int channels;
  std::vector<float> scale;
  std::vector<float> shift;
  std::optional<Map> residual;  // It may have fewer channels, as if padded with zeros.
  Activation activation;

 protected:
  std::vector<Read> with_residual(std::vector<Read> reads) const;
  // As Memory::unbroken(), for the output and the residual.
  int unbroken(const Memory& memory, int y, int last) const;
  // A job is filled in place, since a copy would wait for the stores that made it.
  void set_ending(Ending& ending, const Memory& memory, int y, std::ptrdiff_t x = 0) const {
    const std::ptrdiff_t pitch = memory.buffers[output].pitch;
    ending.out = memory.row(output, y) + x * pitch;
    ending.pitch = pitch;
    ending.residual_channels = 0;
    ending.spec = activation.spec;
    ending.slope = activation.slope.data();
    ending.rest = activation.rest.data();
    if (!residual) return;
    ending.residual_pitch = memory.buffers[residual->buffer].pitch;
    ending.residual = memory.row(*residual, y) + x * ending.residual_pitch;
    ending.residual_channels =
        residual->channels == channels ? static_cast<int>(pitch) : residual->channels;
  }
  // Applies a curve that no Ending can, to what has been written through one.
  void finish(const Memory& memory, const Ending& written, int pixels) const {
    if (activation.spec.curve > Curve::kSlopes)
      memory.kernels.curve(activation.spec, written.out, written.out, pixels * written.pitch);
  }
};

// Elementwise work that has not been fused into anything.
class Pointwise final : public Fusable {
 public:
  explicit Pointwise(const Map& from) : Fusable(from.channels), input(from) {}

  std::vector<Read> reads() const override;
  void run(const Memory& memory, Span rows) const override;

  Map input;
};

// Arithmetic between two maps.
class Combination final : public Layer {
 public:
  enum class Second { kSameShape, kOnePixel, kOneChannel };

  Combination(Arithmetic arithmetic, const Map& first, const Map& second, Second kind)
      : how(arithmetic), a(first), b(second), shape_of_b(kind) {}

  std::vector<Read> reads() const override;
  void run(const Memory& memory, Span rows) const override;

  const Arithmetic how;
  const Map a;
  const Map b;
  const Second shape_of_b;
};

}  // namespace edgert::engine
