#include "backends/engine/layers/stem.h"

#include <algorithm>
#include <array>
#include <utility>

namespace edgert::engine {

DenseStem::DenseStem(Filter filter, std::vector<Channel> inputs, const Axis& vertical,
                     const Axis& horizontal)
    : Dense(std::move(filter)),
      inputs_(std::move(inputs)),
      vertical_(vertical),
      horizontal_(horizontal) {}

std::vector<Read> DenseStem::reads() const { return with_residual({{inputs_[0].buffer, nullptr}}); }

void DenseStem::count(const Buffer& out, Work& work) const {
  work.light += static_cast<double>(weight_count()) * out.rows() * out.width;
}

void DenseStem::prepare(Preparation& preparation) {
  inside_ = horizontal_.inside();
  may_reorder_ = true;
  // The taps come twice. Whole windows take them channel by channel: an edge filter's terms then
  // cancel early, which keeps more digits. Others take them by column, row and channel, so that
  // those of a column that are inside the input are adjacent.
  const Shape sides{1, static_cast<std::int64_t>(inputs_.size()), vertical_.size, horizontal_.size};
  const View weights{0, 0, sides, filter_.view.steps};
  const View numbers{0, 0, sides, {0, 1, 0, 0}};
  const View window{0,
                    0,
                    sides,
                    {0, 0, vertical_.dilation * inputs_[0].row_step,
                     horizontal_.dilation * inputs_[0].column_step}};
  std::vector<std::int64_t> order;
  for (const Shape& axes : {Shape{0, 1, 2, 3}, Shape{0, 3, 2, 1}}) {
    const std::vector<std::int64_t> channel = numbers.permuted(axes).offsets();
    const std::vector<std::int64_t> place = window.permuted(axes).offsets();
    for (std::size_t i = 0; i < place.size(); ++i)
      taps_.push_back(static_cast<std::int32_t>(inputs_[channel[i]].offset + place[i]));
    for (const std::int64_t weight : weights.permuted(axes).offsets()) order.push_back(weight);
  }
  pack(preparation, order);
}

void DenseStem::run_columns(const Memory& memory, int y, Span columns) const {
  const Channel& steps = inputs_[0];
  const int image = y < vertical_.out ? 0 : y / vertical_.out;
  const int row = y - image * vertical_.out;
  const Span down = vertical_.taps(row);
  const Span across = horizontal_.taps(columns.first);
  const float* const window = memory.data(steps.buffer) +
                              (image * steps.image_step + vertical_.start(row) * steps.row_step +
                               horizontal_.start(columns.first) * steps.column_step);
  const std::ptrdiff_t pitch = horizontal_.stride * steps.column_step;
  const std::size_t column_taps = vertical_.size * inputs_.size();
  const std::size_t inside = (down.last - down.first) * inputs_.size();
  const auto whole = static_cast<std::size_t>(depth_);
  const std::size_t first = whole + across.first * column_taps + down.first * inputs_.size();
  const std::size_t count = across.last - across.first;
  std::array<Source, kWidestKernel> sources;
  int used = 1;
  if (count * inside == 0 || count * inside == whole) {
    sources[0] = {window, nullptr, pitch, taps_.data(), count * inside, 0, /*adjacent=*/false};
  } else if (inside == column_taps) {
    sources[0] = {window, nullptr, pitch, &taps_[first], count * inside, first, /*adjacent=*/false};
  } else {
    used = static_cast<int>(count);
    for (std::size_t i = 0; i < count; ++i)
      sources[i] = {window,
                    nullptr,
                    pitch,
                    &taps_[first + i * column_taps],
                    inside,
                    i == 0 ? first : column_taps - inside,
                    /*adjacent=*/false};
  }
  multiply(memory, sources.data(), used, y, columns.first, columns.last - columns.first);
}

void DenseStem::run(const Memory& memory, Span rows) const {
  for (int y = rows.first; y < rows.last; ++y) {
    for (int x = 0, last = 0; x < horizontal_.out; x = last) {
      last = x == inside_.first ? std::max(inside_.last, x + 1) : x + 1;
      run_columns(memory, y, {x, last});
    }
  }
}

}  // namespace edgert::engine
