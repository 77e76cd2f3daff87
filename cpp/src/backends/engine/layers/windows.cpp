#include "backends/engine/layers/windows.h"

#include <algorithm>
#include <array>
#include <utility>

namespace edgert::engine {
namespace {

// Calls visit(job) for each run of row y's pixels whose windows have the same taps inside the map.
template <typename Visit>
void for_each_run(const Memory& memory, const Window& window, int y, const Ending& ending,
                  const Visit& visit) {
  const Axis& down = window.vertical;
  const Axis& across = window.horizontal;
  const std::ptrdiff_t pitch = memory.buffers[window.input.buffer].pitch;
  const Span kernel_rows = down.taps(y % down.out);
  const int top = y / down.out * down.in + down.start(y % down.out);
  std::array<const float*, Window::kMostTaps> rows;
  for (int i = kernel_rows.first; i < kernel_rows.last; ++i)
    rows[i] = memory.row(window.input, top + i * down.dilation);
  std::array<const float*, Window::kMostTaps> taps;
  std::array<int, Window::kMostTaps> places;
  WindowJob job{
      taps.data(), 0,     across.stride * pitch, nullptr, places.data(), down.size * across.size, 1,
      0,           ending};
  for (int x = 0; x < across.out; x += job.pixels) {
    const Span columns = across.taps(x);
    job.pixels = 1;
    if (columns.last - columns.first == across.size) {
      const int room = across.in - across.start(x) - across.extent();
      job.pixels = std::min(across.out - x, room / across.stride + 1);
    }
    job.tap_count = 0;
    for (int i = kernel_rows.first; i < kernel_rows.last; ++i) {
      for (int j = columns.first; j < columns.last; ++j, ++job.tap_count) {
        taps[job.tap_count] = rows[i] + (across.start(x) + j * across.dilation) * pitch;
        places[job.tap_count] = i * across.size + j;
      }
    }
    job.ending.out = ending.out + x * ending.pitch;
    visit(job);
  }
}

bool fits_square_kernel(const Axis& down, const Axis& across) {
  const int half = across.size / 2 * across.dilation;
  return (across.size == 3 || across.size == 5) && down.size == across.size &&
         across.stride <= (across.dilation == 1 ? 2 : 1) && across.before <= half &&
         across.before >= 0 && across.start(across.out - 1) + half < across.in;
}

// Every dilation-th output reads only every dilation-th column, as an undilated kernel would.
void run_dilated(void (*kernel)(const DepthwiseJob&), const DepthwiseJob& whole, int side,
                 int dilation) {
  DepthwiseJob job = whole;
  job.pitch *= dilation;
  job.ending.pitch *= dilation;
  for (int phase = 0; phase < std::min(dilation, whole.pixels); ++phase) {
    job.left = (whole.left - phase + dilation - 1) / dilation;
    const int first = phase - whole.left + job.left * dilation;
    job.width = (whole.width - first + dilation - 1) / dilation;
    job.pixels = (whole.pixels - phase + dilation - 1) / dilation;
    job.ending.out = whole.ending.out + phase * whole.ending.pitch;
    for (int i = 0; i < side; ++i)
      job.rows[i] = whole.rows[i] == nullptr ? nullptr : whole.rows[i] + first * whole.pitch;
    kernel(job);
  }
}

}  // namespace

Depthwise::Depthwise(Filter filter, const Window& window)
    : Fusable(window.input.channels), filter_(std::move(filter)), window_(window) {}

std::vector<Read> Depthwise::reads() const {
  return {read_window(window_.input.buffer, window_.vertical)};
}

std::int64_t Depthwise::weight_count() const {
  return std::int64_t{channels} * window_.vertical.size * window_.horizontal.size;
}

void Depthwise::count(const Buffer& out, Work& work) const {
  work.light += static_cast<double>(weight_count()) * out.rows() * out.width;
}

void Depthwise::prepare(Preparation& preparation) {
  Fusable::prepare(preparation);
  const int lanes = preparation.kernels.lanes;
  const std::vector<std::int64_t> taps = filter_.view.sliced(0, 0, 1).offsets();
  const auto rows = static_cast<std::int64_t>(taps.size()) + 1;
  const Tensor packed(DType::kFloat32, {rows, preparation.buffers[output].pitch});
  std::fill_n(packed.floats(), packed.size(), 0.0F);
  for (int channel = 0; channel < channels; ++channel) {
    const float* from = filter_.values.floats() + channel * filter_.view.steps[0];
    float* to = packed.floats() + rows * (channel - channel % lanes) + channel % lanes;
    *to = shift[channel];
    for (const std::int64_t tap : taps) *(to += lanes) = from[tap] * scale[channel];
  }
  packed_ = preparation.share(packed);
  filter_ = {};
  const Axis& across = window_.horizontal;
  if (fits_square_kernel(window_.vertical, across))
    square_kernel_ = preparation.kernels.depthwise[across.size / 5][across.stride - 1];
}

void Depthwise::run(const Memory& memory, Span rows) const {
  const Axis& down = window_.vertical;
  const Axis& across = window_.horizontal;
  const auto* weights = static_cast<const float*>(packed_.data());
  DepthwiseJob job;
  job.pitch = memory.buffers[window_.input.buffer].pitch;
  job.width = across.in;
  job.channels = memory.buffers[output].pitch;
  job.left = across.before;
  job.weights = weights;
  job.pixels = across.out;
  set_ending(job.ending, memory, rows.first);
  for (int y = rows.first; y < rows.last; ++y) {
    job.ending.out = memory.row(output, y);
    if (square_kernel_ != nullptr) {
      const int image = y < down.out ? 0 : y / down.out;
      for (int i = 0, at = down.start(y - image * down.out); i < down.size;
           ++i, at += down.dilation)
        job.rows[i] =
            at < 0 || at >= down.in ? nullptr : memory.row(window_.input, image * down.in + at);
      across.dilation == 1 ? square_kernel_(job)
                           : run_dilated(square_kernel_, job, across.size, across.dilation);
    } else {
      for_each_run(memory, window_, y, job.ending, [&](WindowJob& run) {
        run.weights = weights;
        memory.kernels.weigh(run);
      });
    }
    finish(memory, job.ending, across.out);
  }
}

std::vector<Read> Pool::reads() const {
  return {read_window(window_.input.buffer, window_.vertical)};
}

void Pool::run(const Memory& memory, Span rows) const {
  const int pitch = memory.buffers[output].pitch;
  for (int y = rows.first; y < rows.last; ++y) {
    const Ending end{memory.row(output, y), pitch, nullptr, 0, 0, {}, nullptr, nullptr};
    for_each_run(memory, window_, y, end, [&](WindowJob& job) {
      if (kind_ == Kind::kMax) return memory.kernels.largest(job);
      job.scale = 1 / static_cast<float>(kind_ == Kind::kAverage ? job.tap_count : job.kernel_taps);
      memory.kernels.average(job);
    });
  }
}

void GlobalMean::run(const Memory& memory, Span rows) const {
  const Buffer& in = memory.buffers[input_.buffer];
  for (int image = rows.first; image < rows.last; ++image) {
    memory.kernels.mean(memory.row(input_, image * in.height), in.pitch, in.height * in.width,
                        memory.vectors(input_.channels), memory.row(output, image));
  }
}

Resampling::Resampling(Kind kind, const Map& input, int height, std::vector<Blend> rows,
                       std::vector<Blend> columns)
    : kind_(kind),
      input_(input),
      height_(height),
      rows_(std::move(rows)),
      columns_(std::move(columns)) {}

Blend Resampling::source_of(int row) const {
  const auto count = static_cast<int>(rows_.size());
  Blend blend = rows_[row % count];
  blend.first += row / count * height_;
  blend.second += row / count * height_;
  return blend;
}

std::vector<Read> Resampling::reads() const {
  return {{input_.buffer, [this](int row) {
             const Blend blend = source_of(row);
             return Span{blend.first, blend.second + 1};
           }}};
}

void Resampling::run(const Memory& memory, Span rows) const {
  const auto kernel = kind_ == Kind::kNearest ? memory.kernels.nearest : memory.kernels.bilinear;
  for (int y = rows.first; y < rows.last; ++y) {
    const Blend blend = source_of(y);
    kernel({memory.row(input_, blend.first), memory.row(input_, blend.second),
            memory.buffers[input_.buffer].pitch, blend, columns_.data(),
            static_cast<int>(columns_.size()), memory.row(output, y),
            memory.vectors(input_.channels)});
  }
}

}  // namespace edgert::engine
