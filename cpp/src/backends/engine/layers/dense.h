// Convolutions in which every output channel reads every input channel.
#pragma once

#include <cstdint>
#include <vector>

#include "backends/engine/layers/fusable.h"
#include "backends/engine/layers/view.h"

namespace edgert::engine {

// Weights of shape (outputs, inputs, height, width).
struct Filter {
  Tensor values;
  View view;
};

class Dense : public Fusable {
 public:
  explicit Dense(Filter filter);

  std::int64_t weight_count() const override { return depth_ * channels; }

 protected:
  // `order` has, for each tap, the offset of its weight from the first of that output's.
  // `sources` is the usual `count` of multiply().
  void pack(Preparation& preparation, const std::vector<std::int64_t>& order,
            std::size_t sources = 1);
  void multiply(const Memory& memory, const Source* sources, int count, int y, int x,
                int pixels) const;

  Filter filter_;  // Until it is packed.
  const std::int64_t depth_;
  bool may_reorder_ = false;  // See DenseJob.

 private:
  // Stops early, and returns false, once convert(weight, exact) has cleared `exact`.
  template <typename Weight, typename Convert>
  bool fill_panels(const Kernels& kernels, const std::vector<std::int64_t>& order,
                   const Tensor& packed, const Convert& convert) const;

  Tensor packed_;
  void (*kernel_)(const DenseJob&) = nullptr;
};

// A 1x1 convolution. It reads each channel where it lies, so a Concat, Split or shuffle before it
// moves nothing.
class DenseInPlace final : public Dense {
 public:
  static constexpr int kMostMaps = 24;

  // The channels are in at most kMostMaps maps of the output's size.
  DenseInPlace(Filter filter, const std::vector<Channel>& inputs);

  std::vector<Read> reads() const override;
  void count(const Buffer& out, Work& work) const override;
  void prepare(Preparation& preparation) override;
  void run(const Memory& memory, Span rows) const override;

 private:
  struct Part {
    int buffer;
    std::vector<std::int32_t> taps;
    bool adjacent = true;
  };

  std::vector<Part> parts_;
  std::vector<std::int64_t> order_;
};

// Any other over a map. A few rows at a time are copied between zeros.
class DenseWindow final : public Dense {
 public:
  DenseWindow(Filter filter, const Map& input, int pitch, const Axis& vertical,
              const Axis& horizontal);

  std::vector<Read> reads() const override;
  void count(const Buffer& out, Work& work) const override;
  void prepare(Preparation& preparation) override;
  void run(const Memory& memory, Span rows) const override;

 private:
  void fill_patch(const Memory& memory, Span rows) const;

  const Map input_;
  const std::int64_t pitch_;  // In the patch: the map's own, or a few channels alone.
  const Axis vertical_;
  const Axis horizontal_;
  int band_ = 0;  // The output rows of one patch.
  std::int64_t patch_row_ = 0;
  std::int64_t patch_size_ = 0;
  std::vector<std::int32_t> taps_;
  std::vector<std::int32_t> starts_;
};

}  // namespace edgert::engine
