#include "backends/engine/layers/fusable.h"

#include <algorithm>

namespace edgert::engine {

// Adding -0 changes no number, whereas adding 0 changes -0.
Fusable::Fusable(int channel_count)
    : channels(channel_count), scale(channel_count, 1), shift(channel_count, -0.0F) {}

bool Fusable::is_scaled() const {
  return std::count(scale.begin(), scale.end(), 1.0F) != channels ||
         std::count(shift.begin(), shift.end(), 0.0F) != channels;
}

void Fusable::prepare(Preparation& preparation) {
  for (std::vector<float>* values : {&scale, &shift, &activation.slope, &activation.rest}) {
    if (!values->empty()) values->resize(preparation.buffers[output].pitch);
  }
}

std::vector<Read> Fusable::with_residual(std::vector<Read> reads) const {
  if (residual) reads.push_back(read_same_rows(residual->buffer));
  return reads;
}

int Fusable::unbroken(const Memory& memory, int y, int last) const {
  if (residual) last = memory.unbroken(residual->buffer, y, last);
  return memory.unbroken(output, y, last);
}

std::vector<Read> Pointwise::reads() const { return with_residual({read_same_rows(input.buffer)}); }

void Pointwise::run(const Memory& memory, Span rows) const {
  const Buffer& from = memory.buffers[input.buffer];
  for (int y = rows.first, last = 0; y < rows.last; y = last) {
    last = unbroken(memory, y, memory.unbroken(input.buffer, y, rows.last));
    AffineJob job{memory.row(input, y),    from.pitch, scale.data(), shift.data(),
                  (last - y) * from.width, {}};
    set_ending(job.ending, memory, y);
    memory.kernels.affine(job);
    finish(memory, job.ending, job.pixels);
  }
}

std::vector<Read> Combination::reads() const {
  return {read_same_rows(a.buffer),
          shape_of_b == Second::kOnePixel ? Read{b.buffer, nullptr} : read_same_rows(b.buffer)};
}

void Combination::run(const Memory& memory, Span rows) const {
  const Buffer& out = memory.buffers[output];
  for (int y = rows.first, last = 0; y < rows.last; y = last) {
    last = memory.unbroken(output, y, memory.unbroken(a.buffer, y, rows.last));
    Grid second{};
    if (shape_of_b == Second::kOnePixel) {
      const int image = y / out.height;
      last = std::min(last, (image + 1) * out.height);
      second = {memory.row(b, image), 0, 1};
    } else {
      last = memory.unbroken(b.buffer, y, last);
      second = {memory.row(b, y), memory.buffers[b.buffer].pitch,
                shape_of_b == Second::kOneChannel ? 0 : 1};
    }
    memory.kernels.combine(how, {memory.row(a, y), memory.buffers[a.buffer].pitch, 1}, second,
                           {memory.row(output, y), out.pitch, 1}, (last - y) * out.width,
                           out.pitch);
  }
}

}  // namespace edgert::engine
