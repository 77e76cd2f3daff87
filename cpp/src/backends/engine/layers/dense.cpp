#include "backends/engine/layers/dense.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "backends/engine/graph/graph.h"

namespace edgert::engine {

Dense::Dense(Filter filter)
    : Fusable(static_cast<int>(filter.view.shape[0])),
      filter_(std::move(filter)),
      depth_(count_of(filter_.view.shape) / channels) {}

void Dense::pack(Preparation& preparation, const std::vector<std::int64_t>& order) {
  Fusable::prepare(preparation);
  const int lanes = preparation.kernels.lanes;
  const int pitch = preparation.buffers[output].pitch;
  const Tensor packed(DType::kFloat32, {depth_ + 1, pitch});
  const std::int64_t output_step = filter_.view.steps[0];
  float* to = packed.floats();
  for (int first = 0, width = 0; first < pitch; first += width) {
    width = preparation.kernels.panel_vectors((pitch - first) / lanes) * lanes;
    const int real = std::min(width, channels - first);
    const float* from = filter_.values.floats() + filter_.view.offset + first * output_step;
    to = std::copy_n(shift.data() + first, width, to);
    for (const std::int64_t tap : order) {
      for (int i = 0; i < real; ++i) to[i] = from[i * output_step + tap] * scale[first + i];
      std::fill(to + real, to + width, 0.0F);
      to += width;
    }
  }
  packed_ = preparation.share(packed);
  filter_ = {};
}

void Dense::multiply(const Memory& memory, const Source* sources, int count, Span rows) const {
  const DenseJob job{sources,
                     count,
                     static_cast<int>(depth_),
                     static_cast<const float*>(packed_.data()),
                     (rows.last - rows.first) * memory.buffers[output].width,
                     ending(memory, rows.first)};
  memory.kernels.dense(job);
  finish(memory, job.ending, job.pixels);
}

DenseInPlace::DenseInPlace(Filter filter, const std::vector<Channel>& inputs)
    : Dense(std::move(filter)) {
  std::map<int, std::vector<int>> by_buffer;
  for (std::size_t i = 0; i < inputs.size(); ++i)
    by_buffer[inputs[i].buffer].push_back(static_cast<int>(i));
  for (const auto& [buffer, numbers] : by_buffer) {
    Part& part = parts_.emplace_back(Part{buffer, {}});
    for (const int number : numbers) {
      part.taps.push_back(static_cast<std::int32_t>(inputs[number].offset));
      order_.push_back(number * filter_.view.steps[1]);
    }
  }
}

std::vector<Read> DenseInPlace::reads() const {
  std::vector<Read> all;
  all.reserve(parts_.size());
  for (const Part& part : parts_) all.push_back(read_same_rows(part.buffer));
  return with_residual(std::move(all));
}

void DenseInPlace::count(const Buffer& out, Work& work) const {
  (out.height * out.width == 1 ? work.matrix : work.light) +=
      static_cast<double>(weight_count()) * out.rows() * out.width;
}

void DenseInPlace::prepare(Preparation& preparation) {
  pack(preparation, std::exchange(order_, {}));
}

void DenseInPlace::run(const Memory& memory, Span rows) const {
  std::array<Source, kMostMaps> sources;
  for (int y = rows.first, last = 0; y < rows.last; y = last) {
    last = unbroken(memory, y, rows.last);
    int count = 0;
    for (const Part& part : parts_) {
      last = memory.unbroken(part.buffer, y, last);
      sources[count++] = {memory.row(part.buffer, y), nullptr, memory.buffers[part.buffer].pitch,
                          part.taps.data(), static_cast<int>(part.taps.size())};
    }
    multiply(memory, sources.data(), count, {y, last});
  }
}

DenseWindow::DenseWindow(Filter filter, Input input, const Axis& vertical, const Axis& horizontal)
    : Dense(std::move(filter)),
      input_(std::move(input)),
      vertical_(vertical),
      horizontal_(horizontal) {
  constexpr int kPatchPixels = 96;
  band_ = std::min(vertical.out, (kPatchPixels + horizontal.out - 1) / horizontal.out);
  const std::int64_t width = (horizontal.out - 1) * horizontal.stride + horizontal.extent();
  const std::int64_t height = (band_ - 1) * vertical.stride + vertical.extent();
  count_of({static_cast<std::int64_t>(input_.planes.size()), height, width, input_.depth});
  patch_row_ = width * input_.depth;
  patch_plane_ = height * patch_row_;
}

std::vector<Read> DenseWindow::reads() const {
  if (input_.is_map) return with_residual({read_window(input_.planes[0].buffer, vertical_)});
  std::vector<Read> all;
  all.reserve(input_.planes.size());
  for (const Channel& plane : input_.planes) all.push_back({plane.buffer, nullptr});
  return with_residual(std::move(all));
}

void DenseWindow::count(const Buffer& out, Work& work) const {
  constexpr int kManyChannels = 32;
  const int taps = vertical_.size * horizontal_.size;
  const bool heavy = taps > 4 && depth_ / taps >= kManyChannels && channels >= kManyChannels;
  (heavy ? work.heavy : work.light) += static_cast<double>(weight_count()) * out.rows() * out.width;
}

void DenseWindow::prepare(Preparation& preparation) {
  const auto planes = static_cast<std::int64_t>(input_.planes.size());
  // The taps go in the order that they have in the patch.
  const View one_output = filter_.view.sliced(0, 0, 1);
  const View in_patch{0,
                      input_.first_channel,
                      one_output.shape,
                      {0, planes > 1 ? patch_plane_ : 1, vertical_.dilation * patch_row_,
                       std::int64_t{horizontal_.dilation} * input_.depth}};
  const Shape order = planes > 1 ? Shape{0, 1, 2, 3} : Shape{0, 2, 3, 1};
  for (const std::int64_t tap : in_patch.permuted(order).offsets())
    taps_.push_back(static_cast<std::int32_t>(tap));
  const View pixels{
      0,
      0,
      {band_, horizontal_.out},
      {vertical_.stride * patch_row_, std::int64_t{horizontal_.stride} * input_.depth}};
  for (const std::int64_t start : pixels.offsets())
    starts_.push_back(static_cast<std::int32_t>(start));
  View weights = one_output.permuted(order);
  weights.offset = 0;
  pack(preparation, weights.offsets());
  preparation.scratch = std::max(preparation.scratch, planes * patch_plane_);
}

void DenseWindow::fill_patch(const Memory& memory, Span rows) const {
  const int image = rows.first / vertical_.out;
  const int top = vertical_.start(rows.first % vertical_.out);
  const int height = (rows.last - rows.first - 1) * vertical_.stride + vertical_.extent();
  const std::int64_t depth = input_.depth;
  const int skipped = std::max(0, -horizontal_.before);
  const std::int64_t left = std::clamp<std::int64_t>(horizontal_.before * depth, 0, patch_row_);
  const std::int64_t right =
      std::clamp((horizontal_.before + horizontal_.in) * depth, left, patch_row_);
  float* plane_start = memory.scratch;
  for (const Channel& plane : input_.planes) {
    const std::int64_t step = depth == 1 ? plane.column_step : 1;
    float* const origin = memory.data(plane.buffer) + plane.offset + image * plane.image_step;
    float* written = plane_start;  // All before it is in place.
    for (int y = std::max(top, 0); y < std::min(top + height, vertical_.in) && left < right; ++y) {
      float* from = input_.is_map ? memory.row(plane.buffer, image * vertical_.in + y)
                                  : origin + y * plane.row_step;
      float* to = plane_start + (y - top) * patch_row_;
      std::fill(written, to + left, 0.0F);
      memory.kernels.copy({from + skipped * depth * step, 0, step}, {to + left, 0, 1}, 1,
                          static_cast<int>(right - left));
      written = to + right;
    }
    std::fill(written, plane_start + height * patch_row_, 0.0F);
    plane_start += patch_plane_;
  }
}

void DenseWindow::run(const Memory& memory, Span rows) const {
  const Source patch{memory.scratch, starts_.data(), 0, taps_.data(), static_cast<int>(depth_)};
  for (int y = rows.first, last = 0; y < rows.last; y = last) {
    const int image_end = y - y % vertical_.out + vertical_.out;
    last = unbroken(memory, y, std::min({rows.last, y + band_, image_end}));
    fill_patch(memory, {y, last});
    multiply(memory, &patch, 1, {y, last});
  }
}

}  // namespace edgert::engine
