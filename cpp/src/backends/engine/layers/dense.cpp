#include "backends/engine/layers/dense.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <map>
#include <utility>

#include "backends/engine/graph/graph.h"
#include "base/half.h"

namespace edgert::engine {

namespace {

std::vector<std::int32_t> short_offsets(const View& view) {
  std::vector<std::int32_t> all;
  for (const std::int64_t offset : view.offsets()) all.push_back(static_cast<std::int32_t>(offset));
  return all;
}

// Whether float16 holds it exactly.
bool is_half(float value) {
  const float size = std::abs(value);
  if (size < 0x1p-14F) return size * 0x1p24F == std::floor(size * 0x1p24F);
  std::uint32_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return bits % (1 << 13) == 0 && size <= 65504;
}

// Pairs save time between tiles, which counts where tiles are short. With few pixels, fetching the
// weights counts for more.
bool gains_by_pairs(const Kernels& kernels, const Buffer& out, std::int64_t depth) {
  constexpr int kMostTaps = 192;
  constexpr int kFewestPixels = 128;
  return kernels.prefers_pairs && out.pitch > kernels.lanes && depth <= kMostTaps &&
         out.height * out.width >= kFewestPixels;
}

}  // namespace

Dense::Dense(Filter filter)
    : Fusable(static_cast<int>(filter.view.shape[0])),
      filter_(std::move(filter)),
      depth_(count_of(filter_.view.shape) / channels) {}

template <typename Weight, typename Convert>
bool Dense::fill_panels(const Kernels& kernels, const std::vector<std::int64_t>& order,
                        const Tensor& packed, const Convert& convert) const {
  const auto pitch = static_cast<int>(packed.shape()[1]);
  const std::int64_t output_step = filter_.view.steps[0];
  auto* to = static_cast<Weight*>(packed.data());
  const auto panel_vectors = kernel_ == kernels.dense_pairs ? pair_vectors : kernels.panel_vectors;
  bool exact = true;
  for (int first = 0, width = 0; first < pitch && exact; first += width) {
    width = panel_vectors((pitch - first) / kernels.lanes) * kernels.lanes;
    const int real = std::min(width, channels - first);
    const float* from = filter_.values.floats() + filter_.view.offset + first * output_step;
    for (int i = 0; i < width; ++i) *to++ = convert(shift[first + i], exact);
    for (const std::int64_t tap : order) {
      for (int i = 0; i < real; ++i)
        to[i] = convert(from[i * output_step + tap] * scale[first + i], exact);
      std::fill(to + real, to + width, Weight{});
      to += width;
    }
  }
  return exact;
}

void Dense::pack(Preparation& preparation, const std::vector<std::int64_t>& order,
                 std::size_t sources) {
  Fusable::prepare(preparation);
  const Buffer& out = preparation.buffers[output];
  const Shape shape{static_cast<std::int64_t>(order.size()) + 1, out.pitch};
  kernel_ = preparation.kernels.dense;
  if (sources == 1 && gains_by_pairs(preparation.kernels, out, depth_))
    kernel_ = preparation.kernels.dense_pairs;
  // Many models were stored as float16 once. Such weights are kept so where reading them is all
  // the work.
  if (out.rows() * out.width == 1) {
    packed_ = Tensor(DType::kFloat16, shape);
    if (!fill_panels<std::uint16_t>(preparation.kernels, order, packed_,
                                    [](float weight, bool& exact) {
                                      exact = exact && is_half(weight);
                                      return float_to_half(weight);
                                    }))
      packed_ = {};
    kernel_ = packed_.size() == 0 ? preparation.kernels.lone_pixel
                                  : preparation.kernels.lone_pixel_halves;
  }
  if (packed_.size() == 0) {
    packed_ = Tensor(DType::kFloat32, shape);
    fill_panels<float>(preparation.kernels, order, packed_,
                       [](float weight, bool& /*exact*/) { return weight; });
  }
  packed_ = preparation.share(packed_);
  filter_ = {};
}

void Dense::multiply(const Memory& memory, const Source* sources, int count, int y, int x,
                     int pixels) const {
  DenseJob job;
  job.sources = sources;
  job.sources_end = sources + count;
  job.depth = static_cast<int>(packed_.shape()[0] - 1);
  job.weights = packed_.data();
  job.may_reorder = may_reorder_;
  job.pixels = pixels;
  set_ending(job.ending, memory, y, x);
  kernel_(job);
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
      part.adjacent =
          part.adjacent && (part.taps.empty() || inputs[number].offset == part.taps.back() + 1);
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
  pack(preparation, std::exchange(order_, {}), parts_.size());
}

void DenseInPlace::run(const Memory& memory, Span rows) const {
  std::array<Source, kMostMaps> sources;
  for (int y = rows.first, last = 0; y < rows.last; y = last) {
    last = unbroken(memory, y, rows.last);
    int count = 0;
    for (const Part& part : parts_) {
      last = memory.unbroken(part.buffer, y, last);
      sources[count++] = {memory.row(part.buffer, y),
                          nullptr,
                          memory.buffers[part.buffer].pitch,
                          part.taps.data(),
                          part.taps.size(),
                          0,
                          part.adjacent};
    }
    multiply(memory, sources.data(), count, y, 0, (last - y) * memory.buffers[output].width);
  }
}

DenseWindow::DenseWindow(Filter filter, const Map& input, int pitch, const Axis& vertical,
                         const Axis& horizontal)
    : Dense(std::move(filter)),
      input_(input),
      pitch_(2 * input.channels <= pitch ? input.channels : pitch),
      vertical_(vertical),
      horizontal_(horizontal) {
  constexpr int kPatchPixels = 96;
  band_ = std::min(vertical.out, (kPatchPixels + horizontal.out - 1) / horizontal.out);
  const std::int64_t width = (horizontal.out - 1) * horizontal.stride + horizontal.extent();
  patch_size_ = count_of({(band_ - 1) * vertical.stride + vertical.extent(), width, pitch_});
  patch_row_ = width * pitch_;
}

std::vector<Read> DenseWindow::reads() const {
  return with_residual({read_window(input_.buffer, vertical_)});
}

void DenseWindow::count(const Buffer& out, Work& work) const {
  constexpr int kManyChannels = 32;
  const int taps = vertical_.size * horizontal_.size;
  const bool heavy = taps > 4 && depth_ / taps >= kManyChannels && channels >= kManyChannels;
  const double all = static_cast<double>(weight_count()) * out.rows() * out.width;
  (heavy ? work.heavy
         : (pitch_ == input_.channels && input_.first != 0 ? work.grouped : work.light)) += all;
}

void DenseWindow::prepare(Preparation& preparation) {
  // The taps go in the order that they have in the patch.
  View weights = filter_.view.sliced(0, 0, 1).permuted({0, 2, 3, 1});
  weights.offset = 0;
  taps_ = short_offsets({0,
                         pitch_ == input_.channels ? 0 : input_.first,
                         weights.shape,
                         {0, vertical_.dilation * patch_row_, horizontal_.dilation * pitch_, 1}});
  starts_ = short_offsets({0,
                           0,
                           {band_, horizontal_.out},
                           {vertical_.stride * patch_row_, horizontal_.stride * pitch_}});
  pack(preparation, weights.offsets());
  preparation.scratch = std::max(preparation.scratch, patch_size_);
}

void DenseWindow::fill_patch(const Memory& memory, Span rows) const {
  const int image = rows.first / vertical_.out;
  const int top = vertical_.start(rows.first % vertical_.out);
  const int height = (rows.last - rows.first - 1) * vertical_.stride + vertical_.extent();
  const std::int64_t pitch = memory.buffers[input_.buffer].pitch;
  const std::int64_t skipped = std::max(0, -horizontal_.before) * pitch;
  const std::int64_t left = std::clamp<std::int64_t>(horizontal_.before * pitch_, 0, patch_row_);
  const std::int64_t right =
      std::clamp((horizontal_.before + horizontal_.in) * pitch_, left, patch_row_);
  float* written = memory.scratch;  // All before it is in place.
  for (int y = std::max(top, 0); y < std::min(top + height, vertical_.in) && left < right; ++y) {
    float* to = memory.scratch + (y - top) * patch_row_ + left;
    std::fill(written, to, 0.0F);
    float* from = memory.row(input_.buffer, image * vertical_.in + y) + skipped;
    if (pitch_ == pitch) {
      std::copy_n(from, right - left, to);
    } else {
      memory.kernels.copy({from + input_.first, pitch, 1}, {to, pitch_, 1},
                          static_cast<int>((right - left) / pitch_), input_.channels);
    }
    written = to + (right - left);
  }
  std::fill(written, memory.scratch + height * patch_row_, 0.0F);
}

void DenseWindow::run(const Memory& memory, Span rows) const {
  const Source patch{memory.scratch,    starts_.data(), 0, taps_.data(), taps_.size(), 0,
                     /*adjacent=*/false};
  for (int y = rows.first, last = 0; y < rows.last; y = last) {
    const int image_end = y - y % vertical_.out + vertical_.out;
    last = unbroken(memory, y, std::min({rows.last, y + band_, image_end}));
    fill_patch(memory, {y, last});
    multiply(memory, &patch, 1, y, 0, (last - y) * horizontal_.out);
  }
}

}  // namespace edgert::engine
