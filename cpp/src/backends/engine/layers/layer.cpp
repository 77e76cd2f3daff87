#include "backends/engine/layers/layer.h"

#include <algorithm>

namespace edgert::engine {

Span Axis::taps(int position) const {
  const int at = start(position);
  if (at >= 0 && at + extent() <= in) return {0, size};
  const auto first_from = [&](int edge) {
    return edge <= at ? 0 : std::min(size, (edge - at + dilation - 1) / dilation);
  };
  return {first_from(0), first_from(in)};
}

Span Axis::inside() const {
  const int first = std::min(out, (std::max(before, 0) + stride - 1) / stride);
  const int room = in + before - extent();
  return {first, room < 0 ? first : std::clamp(room / stride + 1, first, out)};
}

Read read_same_rows(int buffer) {
  return {buffer, [](int row) { return Span{row, row + 1}; }};
}

Read read_window(int buffer, const Axis& vertical) {
  return {buffer, [vertical](int row) {
            const int top = row / vertical.out * vertical.in;
            const int start = vertical.start(row % vertical.out);
            return Span{top + std::clamp(start, 0, vertical.in),
                        top + std::clamp(start + vertical.extent(), 0, vertical.in)};
          }};
}

}  // namespace edgert::engine
