// Layers in which each channel of a map makes the same channel of another.
#pragma once

#include <vector>

#include "backends/engine/layers/dense.h"

namespace edgert::engine {

struct Window {
  static constexpr int kMostTaps = 256;

  Map input;
  Axis vertical;
  Axis horizontal;
};

class Depthwise final : public Fusable {
 public:
  Depthwise(Filter filter, const Window& window);

  bool takes_residual() const override { return false; }
  std::vector<Read> reads() const override;
  std::int64_t weight_count() const override;
  void count(const Buffer& out, Work& work) const override;
  void prepare(Preparation& preparation) override;
  void run(const Memory& memory, Span rows) const override;

 private:
  Filter filter_;  // Until it is packed.
  const Window window_;
  Tensor packed_;
  void (*square_kernel_)(const DepthwiseJob&) = nullptr;  // If one fits.
};

// No window lies wholly in the padding.
class Pool final : public Layer {
 public:
  enum class Kind { kMax, kAverage, kAverageWithPadding };

  Pool(Kind kind, const Window& window) : kind_(kind), window_(window) {}

  std::vector<Read> reads() const override;
  void run(const Memory& memory, Span rows) const override;

 private:
  const Kind kind_;
  const Window window_;
};

class GlobalMean final : public Layer {
 public:
  explicit GlobalMean(const Map& input) : input_(input) {}

  std::vector<Read> reads() const override { return {{input_.buffer, nullptr}}; }
  void run(const Memory& memory, Span rows) const override;

 private:
  const Map input_;
};

// Neither list of blends ever moves backwards.
class Resampling final : public Layer {
 public:
  enum class Kind { kNearest, kBilinear };

  Resampling(Kind kind, const Map& input, int height, std::vector<Blend> rows,
             std::vector<Blend> columns);

  std::vector<Read> reads() const override;
  void run(const Memory& memory, Span rows) const override;

 private:
  Blend source_of(int row) const;

  const Kind kind_;
  const Map input_;
  const int height_;  // Of the input.
  const std::vector<Blend> rows_;
  const std::vector<Blend> columns_;
};

}  // namespace edgert::engine
