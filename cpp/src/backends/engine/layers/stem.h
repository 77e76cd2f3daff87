#pragma once

#include <cstdint>
#include <vector>

#include "backends/engine/layers/dense.h"

namespace edgert::engine {

// A network's first convolution. It reads the input where it lies, in any layout, and leaves out
// the taps that fall in the padding.
class DenseStem final : public Dense {
 public:
  static constexpr int kWidestKernel = 32;

  // The channels are in one buffer that is no map, and differ only in their offsets.
  DenseStem(Filter filter, std::vector<Channel> inputs, const Axis& vertical,
            const Axis& horizontal);

  std::vector<Read> reads() const override;
  void count(const Buffer& out, Work& work) const override;
  void prepare(Preparation& preparation) override;
  void run(const Memory& memory, Span rows) const override;

 private:
  // The windows of these columns have the same taps inside the input.
  void run_columns(const Memory& memory, int y, Span columns) const;

  const std::vector<Channel> inputs_;
  const Axis vertical_;
  const Axis horizontal_;
  Span inside_{0, 0};  // The columns whose windows need no padding.
  std::vector<std::int32_t> taps_;
};

}  // namespace edgert::engine
