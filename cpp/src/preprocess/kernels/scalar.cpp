// The portable kernels: the plain statement of what each SIMD kernel must compute.
#include <algorithm>
#include <cmath>

#include "base/half.h"
#include "preprocess/kernels/kernels.h"

namespace edgert::preprocess {
namespace {

void put(const Sink& sink, int channel, int x, float value) {
  sink.row[channel][x] = value * sink.gain[channel] + sink.bias[channel];
}

int deep_sample(Packing packing, int bits, const std::uint8_t* row, int x) {
  if (packing == Packing::kTenBits) {
    const std::uint8_t* group = row + x / 4 * 5;
    return (group[x % 4] << 7) | (((group[4] >> (x % 4 * 2)) & 0x3) << 5);
  }
  if (packing == Packing::kTwelveBits) {
    const std::uint8_t* group = row + x / 2 * 3;
    return (group[x % 2] << 7) | (((group[2] >> (x % 2 * 4)) & 0xf) << 3);
  }
  const int value = std::min(row[2 * x] | (row[2 * x + 1] << 8), (1 << bits) - 1);
  return (value << (16 - bits)) >> 1;
}

// read(i) is the row's sample i.
template <typename Read>
float filtered(const RowFilter& filter, int x, int channel, const Read& read) {
  const int first = filter.first[x] * filter.step + filter.offset[channel];
  const float* weights = filter.weights + static_cast<std::size_t>(x) * filter.pitch;
  float sum = 0;
  for (int k = 0; k < filter.count[x]; ++k)
    sum += weights[k] * static_cast<float>(read(first + k * filter.step));
  return sum;
}

int byte_or_word(const std::uint8_t* row, int word_bits, int i) {
  return word_bits == 0 ? row[i] : deep_sample(Packing::kWords, word_bits, row, i);
}

void sample_pairs(const RowFilter& filter, const RowPair& rows, const Sink& sink) {
  for (int channel = 0; channel < filter.channels; ++channel) {
    for (int x = 0; x < filter.size; ++x) {
      float sum = 0;
      for (int r = 0; r < rows.count; ++r) {
        const auto read = [&](int i) { return byte_or_word(rows.row[r], filter.word_bits, i); };
        sum += rows.weight[r] * filtered(filter, x, channel, read);
      }
      put(sink, channel, x, sum);
    }
  }
}

void filter_row(const RowFilter& filter, const std::int16_t* row, Ahead /*ahead*/,
                const Sink& sink) {
  const auto read = [&](int i) { return row[i]; };
  for (int channel = 0; channel < filter.channels; ++channel) {
    for (int x = 0; x < filter.size; ++x) put(sink, channel, x, filtered(filter, x, channel, read));
  }
}

void filter_band(const RowFilter& filter, const RowBand& band, const Sink& sink) {
  for (int r = 0; r < kBandRows; ++r) {
    const auto read = [&](int i) { return band.rows[r][i]; };
    for (int channel = 0; channel < filter.channels; ++channel) {
      for (int x = 0; x < filter.size; ++x) {
        const float value =
            filtered(filter, x, channel, read) * sink.gain[channel] + sink.bias[channel];
        sink.row[channel][r * band.out_pitch + x] =
            band.clamps ? std::clamp(value, 0.0F, 255.0F) : value;
      }
    }
  }
}

void blend_bytes(const RowStack& stack, int begin, int end, std::int16_t* out) {
  const int shift = stack.shift - kLevelBits;
  for (int x = begin; x < end; ++x) {
    int sum = 1 << (shift - 1);
    for (int k = 0; k < stack.count; ++k) sum += stack.weights[k] * stack.rows[k][x];
    out[x] = static_cast<std::int16_t>(std::clamp(sum >> shift, 0, 255 * kLevelUnit));
  }
}

void blend_floats(const float* const* rows, const float* weights, int count, int channels,
                  int channel_pitch, int size, Finish finish, const Sink& sink) {
  for (int channel = 0; channel < channels; ++channel) {
    for (int x = 0; x < size; ++x) {
      float sum = 0;
      for (int k = 0; k < count; ++k) sum += weights[k] * rows[k][channel * channel_pitch + x];
      if (finish != Finish::kNothing) sum = std::clamp(sum, 0.0F, 255.0F);
      if (finish == Finish::kClampAndRound) sum = static_cast<float>(static_cast<int>(sum + 0.5F));
      put(sink, channel, x, sum);
    }
  }
}

void unpack(Packing packing, int bits, const std::uint8_t* row, int size, std::int16_t* out) {
  for (int x = 0; x < size; ++x) {
    out[x] = static_cast<std::int16_t>(deep_sample(packing, bits, row, x));
  }
}

struct Neighbours {
  int first;
  int second;
  float fraction;  // The weight of the second.
};

Neighbours neighbours(double position, int size, int shift, bool nearest) {
  auto inside = static_cast<float>(std::clamp<double>(position, 0, size - 1));
  if (nearest) inside = std::floor(inside + 0.5F);
  const int first = static_cast<int>(inside);
  return {first >> shift, std::min(first + 1, size - 1) >> shift,
          inside - static_cast<float>(first)};
}

void warp(const WarpSource& source, const WarpLine& line, int size, const Sink& sink) {
  for (int i = 0; i < size; ++i) {
    // In double, to round once as a fused multiply-add does.
    const double along = i;
    const auto x =
        neighbours(line.x + along * line.dx, source.width, source.shift_x, source.nearest);
    const auto y =
        neighbours(line.y + along * line.dy, source.height, source.shift_y, source.nearest);
    for (int channel = 0; channel < source.channels; ++channel) {
      const auto at = [&](int row_index, int column) {
        const std::uint8_t* row = source.data + row_index * source.stride;
        return static_cast<float>(source.deep
                                      ? deep_sample(source.packing, source.bits, row, column)
                                      : row[column * source.step + source.offset[channel]]);
      };
      const auto across = [&](int row) {
        return at(row, x.first) * (1 - x.fraction) + at(row, x.second) * x.fraction;
      };
      put(sink, channel, i, across(y.first) * (1 - y.fraction) + across(y.second) * y.fraction);
    }
  }
}

void mix(const Mix& mix, const float* const* in, int size, Ahead /*ahead*/, const Sink& sink) {
  for (int output = 0; output < mix.outputs; ++output) {
    for (int x = 0; x < size; ++x) {
      float level = mix.offset[output];
      for (int input = 0; input < mix.inputs; ++input) {
        level += mix.matrix[output][input] * in[input][x];
      }
      level = std::clamp(level, 0.0F, 255.0F);
      put(sink, output, x, mix.round ? static_cast<float>(static_cast<int>(level + 0.5F)) : level);
    }
  }
}

template <typename Stored, typename Convert>
void interleave(const float* const* in, int channels, int size, void* out, const Convert& convert) {
  auto* to = static_cast<Stored*>(out);
  for (int x = 0; x < size; ++x) {
    for (int channel = 0; channel < channels; ++channel) {
      *to++ = static_cast<Stored>(convert(in[channel][x]));
    }
  }
}

void pack(Element element, const float* const* in, int channels, int size, void* out) {
  const auto saturating = [](float lowest, float highest) {
    return [=](float value) { return std::lrint(std::clamp(value, lowest, highest)); };
  };
  switch (element) {
    case Element::kFloat32:
      return interleave<float>(in, channels, size, out, [](float value) { return value; });
    case Element::kFloat16:
      return interleave<std::uint16_t>(in, channels, size, out, float_to_half);
    case Element::kUint8:
      return interleave<std::uint8_t>(in, channels, size, out, saturating(0, 255));
    case Element::kInt8:
      return interleave<std::int8_t>(in, channels, size, out, saturating(-128, 127));
  }
}

void pack_quads(Element element, const float* const* in, int channels, int size, std::uint8_t* out,
                std::ptrdiff_t step) {
  for (int x = 0; x < size; ++x, out += step) {
    const float* pixel[3] = {};
    for (int c = 0; c < channels; ++c) pixel[c] = in[c] + x;
    std::fill_n(out, 4, 0);
    pack(element, pixel, channels, 1, out);
  }
}

void transpose(const float* in, int in_pitch, int rows, int columns, float* out,
               std::ptrdiff_t out_pitch) {
  for (int x = 0; x < columns; ++x) {
    for (int y = 0; y < rows; ++y) out[x * out_pitch + y] = in[y * in_pitch + x];
  }
}

void widen(const std::uint8_t* row, int word_bits, int size, const Sink& sink) {
  for (int x = 0; x < size; ++x)
    put(sink, 0, x, static_cast<float>(byte_or_word(row, word_bits, x)));
}

void halve(const std::uint8_t* upper, const std::uint8_t* lower, int size, std::uint8_t* out) {
  for (int x = 0; x < size; ++x) {
    out[x] = (upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1] + 2) / 4;
  }
}

void reorder(const std::uint8_t* row, int step, const int* order, int size, std::uint8_t* out) {
  for (int x = 0; x < size; ++x) {
    for (int c = 0; c < 3; ++c) out[3 * x + c] = row[step * x + order[c]];
  }
}

void decode_yuv(const YuvRow& row, int size, std::uint8_t* const* out) {
  const int luma_step = row.chroma_step == 4 ? 2 : 1;
  for (int x = 0; x < size; ++x) {
    const int samples[3] = {row.y[x * luma_step], row.u[x / 2 * row.chroma_step],
                            row.v[x / 2 * row.chroma_step]};
    for (int c = 0; c < 3; ++c) {
      int sum = row.offset[c];
      for (int i = 0; i < 3; ++i) sum += (samples[i] * row.weight[c][i] + 128) >> 8;
      (out[1] == nullptr ? out[0][3 * x + c] : out[c][x]) = std::clamp(sum >> 5, 0, 255);
    }
  }
}

}  // namespace

const Kernels& scalar_kernels() {
  static constexpr Kernels kKernels{
      sample_pairs, filter_row, filter_band, blend_bytes, blend_floats, unpack,  warp,      mix,
      pack,         pack_quads, transpose,   widen,       halve,        reorder, decode_yuv};
  return kKernels;
}

}  // namespace edgert::preprocess
