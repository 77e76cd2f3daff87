#include "backends/engine/layers/tensors.h"

#include <algorithm>
#include <map>

namespace edgert::engine {

Packing::Packing(const std::vector<Channel>& channels, From from) : from_(from) {
  std::map<int, std::size_t> latest;  // For each buffer, the run that may still grow.
  int to = 0;
  for (const Channel& channel : channels) {
    const auto found = latest.find(channel.buffer);
    Run* run = found == latest.end() ? nullptr : &runs_[found->second];
    if (run != nullptr && run->count == 1) {
      run->step = channel.offset - run->first.offset;
      run->to_step = to - run->to;
    }
    if (run != nullptr && run->first.precedes(channel, run->step * run->count) &&
        to == run->to + run->to_step * run->count) {
      ++run->count;
    } else {
      latest[channel.buffer] = runs_.size();
      runs_.push_back({channel, 1, to, 1, 1});
    }
    ++to;
  }
}

std::vector<Read> Packing::reads() const {
  std::vector<Read> all;
  for (const Run& run : runs_) {
    const int buffer = run.first.buffer;
    if (std::any_of(all.begin(), all.end(),
                    [&](const Read& read) { return read.buffer == buffer; }))
      continue;
    all.push_back(from_ == From::kMaps ? read_same_rows(buffer) : Read{buffer, nullptr});
  }
  return all;
}

void Packing::count(const Buffer& out, Work& work) const {
  work.moved += static_cast<double>(out.rows()) * out.width * out.channels;
}

void Packing::run(const Memory& memory, Span rows) const {
  const Buffer& out = memory.buffers[output];
  for (int y = rows.first; y < rows.last; ++y) {
    float* const to = memory.row(output, y);
    for (const Run& run : runs_) {
      const Channel& from = run.first;
      float* const row = from_ == From::kMaps
                             ? memory.row(from.buffer, y)
                             : memory.data(from.buffer) + y / out.height * from.image_step +
                                   y % out.height * from.row_step;
      if (run.count < 4) {  // The longer loop goes inside.
        memory.kernels.copy({row + from.offset, run.step, from.column_step},
                            {to + run.to, run.to_step, out.pitch}, run.count, out.width);
      } else {
        memory.kernels.copy({row + from.offset, from.column_step, run.step},
                            {to + run.to, out.pitch, run.to_step}, out.width, run.count);
      }
    }
  }
}

void Unpacking::count(const Buffer& out, Work& work) const {
  work.moved += static_cast<double>(out.size);
}

void Unpacking::run(const Memory& memory, Span rows) const {
  const Buffer& map = memory.buffers[input_.buffer];
  const std::int64_t plane = std::int64_t{map.height} * map.width;
  for (int y = rows.first, last = 0; y < rows.last; y = last) {
    const int image = y / map.height;
    last = memory.unbroken(input_.buffer, y, std::min(rows.last, (image + 1) * map.height));
    float* const to = memory.data(output) + image * plane * input_.channels +
                      std::int64_t{y % map.height} * map.width;
    memory.kernels.copy({memory.row(input_, y), 1, map.pitch}, {to, plane, 1}, input_.channels,
                        (last - y) * map.width);
  }
}

Walk::Walk(const std::vector<View>& views) {
  for (const View& view : views) {
    offsets_[buffers_.size()] = view.offset;
    buffers_.push_back(view.buffer);
  }
  for (const std::int64_t axis : views[0].memory_order()) {
    Loop loop{views[0].shape[axis]};
    if (loop.count == 1) continue;
    bool follows_on = !outer_.empty();
    for (std::size_t i = 0; i < views.size(); ++i) {
      loop.steps[i] = views[i].steps[axis];
      follows_on = follows_on && outer_.back().steps[i] == loop.steps[i] * loop.count;
    }
    if (follows_on) {
      loop.count *= outer_.back().count;
      outer_.pop_back();
    }
    outer_.push_back(loop);
  }
  if (outer_.empty()) return;
  columns_ = outer_.back();
  outer_.pop_back();
  if (outer_.empty()) return;
  // For a transpose, the rows are the axis that is contiguous in the source.
  auto rows = std::find_if(outer_.begin(), outer_.end(),
                           [](const Loop& loop) { return loop.steps[1] == 1; });
  if (rows == outer_.end() || columns_.steps[1] == 1) rows = outer_.end() - 1;
  rows_ = *rows;
  outer_.erase(rows);
  constexpr int kShort = 8;
  if (columns_.count < kShort && rows_.count < kShort) {
    const auto longer = std::find_if(outer_.rbegin(), outer_.rend(),
                                     [](const Loop& loop) { return loop.count >= kShort; });
    if (longer != outer_.rend()) std::swap(rows_, *longer);
  }
  if (columns_.count < kShort && rows_.count > columns_.count) std::swap(rows_, columns_);
}

double Walk::elements() const {
  auto count = static_cast<double>(rows_.count * columns_.count);
  for (const Loop& loop : outer_) count *= static_cast<double>(loop.count);
  return count;
}

template <typename Visit>
void Walk::run(const Memory& memory, const Visit& visit) const {
  std::int64_t total = 1;
  for (const Loop& loop : outer_) total *= loop.count;
  for (std::int64_t number = 0; number < total; ++number) {
    std::array<std::int64_t, 3> offsets = offsets_;
    std::int64_t rest = number;
    for (auto loop = outer_.rbegin(); loop != outer_.rend(); rest /= loop->count, ++loop) {
      for (std::size_t i = 0; i < offsets.size(); ++i)
        offsets[i] += rest % loop->count * loop->steps[i];
    }
    Grids grids{};
    for (std::size_t i = 0; i < buffers_.size(); ++i)
      grids[i] = {memory.data(buffers_[i]) + offsets[i], rows_.steps[i], columns_.steps[i]};
    visit(grids, static_cast<int>(rows_.count), static_cast<int>(columns_.count));
  }
}

std::vector<Read> Copy::reads() const {
  std::vector<Read> all;
  all.reserve(walks_.size());
  for (const Walk& walk : walks_) all.push_back({walk.buffers()[1], nullptr});
  return all;
}

void Copy::count(const Buffer& /*out*/, Work& work) const {
  for (const Walk& walk : walks_) work.moved += walk.elements();
}

void Copy::run(const Memory& memory, Span /*rows*/) const {
  for (const Walk& walk : walks_) {
    walk.run(memory, [&](const Walk::Grids& grids, int rows, int columns) {
      memory.kernels.copy(grids[1], grids[0], rows, columns);
    });
  }
}

std::vector<Read> TensorArithmetic::reads() const {
  return {{walk_.buffers()[1], nullptr}, {walk_.buffers()[2], nullptr}};
}

void TensorArithmetic::count(const Buffer& /*out*/, Work& work) const {
  work.moved += walk_.elements();
}

void TensorArithmetic::run(const Memory& memory, Span /*rows*/) const {
  walk_.run(memory, [&](const Walk::Grids& grids, int rows, int columns) {
    memory.kernels.combine(how_, grids[1], grids[2], grids[0], rows, columns);
  });
}

void TensorCurve::run(const Memory& memory, Span /*rows*/) const {
  memory.kernels.curve(spec_, memory.data(input_) + offset_, memory.data(output),
                       memory.buffers[output].size);
}

void Softmax::count(const Buffer& out, Work& work) const {
  work.moved += 2 * static_cast<double>(out.size);
}

void Softmax::run(const Memory& memory, Span /*rows*/) const {
  const std::int64_t size = memory.buffers[output].size;
  const float* const in = memory.data(input_) + offset_;
  float* const out = memory.data(output);
  if (length_ == 2) {
    // A face or none. Each gets the sigmoid of its lead, in loops that the compiler can vectorise.
    for (std::int64_t i = 0; i < size; i += 2) {
      const float largest = std::max(in[i], in[i + 1]);
      const float lead = (in[i] - largest) - (in[i + 1] - largest);  // NaN if one is +inf.
      out[i] = lead;
      out[i + 1] = -lead;
    }
    return memory.kernels.curve({Curve::kSigmoid}, out, out, size);
  }
  for (std::int64_t first = 0; first < size; first += length_) {
    float largest = in[first];
    for (std::int64_t i = first + 1; i < first + length_; ++i) largest = std::max(largest, in[i]);
    for (std::int64_t i = first; i < first + length_; ++i) out[i] = in[i] - largest;
  }
  memory.kernels.curve({Curve::kExp}, out, out, size);
  for (float* first = out; first != out + size; first += length_) {
    double sum = 0;
    for (std::int64_t i = 0; i < length_; ++i) sum += first[i];
    const float scale = 1 / static_cast<float>(sum);
    for (std::int64_t i = 0; i < length_; ++i) first[i] *= scale;
  }
}

}  // namespace edgert::engine
