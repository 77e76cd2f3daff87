// Colour conversion, and the tensor's layout and type.
#include "preprocess/kernels/simd.h"

namespace edgert::preprocess::vectorised {
namespace {

template <int kInputs, int kOutputs, bool kRound>
void mix_of(const Mix& mix, const float* const* in, int size, Ahead ahead, const Sink& sink) {
  const Output<kOutputs> out(sink, 1);
  const float* rows[kInputs];
  Floats matrix[kOutputs][kInputs];
  Floats offset[kOutputs];
  unrolled<kInputs>([&](int i) EDGERT_LAMBDA { rows[i] = in[i]; });
  unrolled<kOutputs>([&](int o) EDGERT_LAMBDA {
    unrolled<kInputs>([&](int i) EDGERT_LAMBDA { matrix[o][i] = splat(mix.matrix[o][i]); });
    offset[o] = splat(mix.offset[o] + (kRound ? 0.5F : 0.0F));
  });
  Prefetcher<1> prefetcher(&ahead, (size + kBlock - 1) / kBlock);
  for_each_block(size, [&](std::ptrdiff_t x) EDGERT_LAMBDA {
    if constexpr (kInputs == 3) prefetcher.step();
    Floats values[kInputs];
    unrolled<kInputs>([&](int i) EDGERT_LAMBDA { values[i] = load_floats(rows[i] + x); });
    unrolled<kOutputs>([&](int o) EDGERT_LAMBDA {
      Floats level = offset[o];
      unrolled<kInputs>([&](int i)
                            EDGERT_LAMBDA { level = mul_add(values[i], matrix[o][i], level); });
      level = clamp_level(level);
      out.put(o, x, kRound ? floor(level) : level);
    });
  });
}

void mix(const Mix& mix, const float* const* in, int size, Ahead ahead, const Sink& sink) {
  static constexpr decltype(Kernels::mix) kVariants[2][2][2] = {
      {{mix_of<1, 1, false>, mix_of<1, 1, true>}, {mix_of<1, 3, false>, mix_of<1, 3, true>}},
      {{mix_of<3, 1, false>, mix_of<3, 1, true>}, {mix_of<3, 3, false>, mix_of<3, 3, true>}}};
  kVariants[mix.inputs / 3][mix.outputs / 3][mix.round ? 1 : 0](mix, in, size, ahead, sink);
}

template <Element kElement>
void pack_planar(const float* in, int size, void* out) {
  if constexpr (kElement == Element::kFloat32) {
    std::memcpy(out, in, size * sizeof(float));
  } else if constexpr (kElement == Element::kFloat16) {
    for_each_block(size, [&](std::ptrdiff_t x) EDGERT_LAMBDA {
      store_half(static_cast<std::uint16_t*>(out) + x, load_floats(in + x));
    });
  } else {
    for_each_block<4 * kBlock>(size, [&](std::ptrdiff_t x) EDGERT_LAMBDA {
      store_bytes<kElement == Element::kInt8>(static_cast<std::uint8_t*>(out) + x,
                                              load_floats(in + x), load_floats(in + x + 8),
                                              load_floats(in + x + 16), load_floats(in + x + 24));
    });
  }
}

template <Element kElement>
void pack_as(const float* const* in, int channels, int size, void* out) {
  if (channels == 1) return pack_planar<kElement>(in[0], size, out);
  const float* const rows[3] = {in[0], in[1], in[2]};
  for_each_block(size, [&](std::ptrdiff_t x) EDGERT_LAMBDA {
    const Floats a = load_floats(rows[0] + x);
    const Floats b = load_floats(rows[1] + x);
    const Floats c = load_floats(rows[2] + x);
    if constexpr (kElement == Element::kFloat32) {
      store3(static_cast<float*>(out) + 3 * x, a, b, c);
    } else if constexpr (kElement == Element::kFloat16) {
      store3_half(static_cast<std::uint16_t*>(out) + 3 * x, a, b, c);
    } else {
      store3_bytes<kElement == Element::kInt8>(static_cast<std::uint8_t*>(out) + 3 * x, a, b, c);
    }
  });
}

void pack(Element element, const float* const* in, int channels, int size, void* out) {
  if (size < 4 * kBlock) return scalar_kernels().pack(element, in, channels, size, out);
  static constexpr decltype(&pack_as<Element::kInt8>) kVariants[] = {
      pack_as<Element::kFloat32>, pack_as<Element::kFloat16>, pack_as<Element::kUint8>,
      pack_as<Element::kInt8>};
  kVariants[static_cast<int>(element)](in, channels, size, out);
}

template <int kChannels>
void pack_quads_of(float lowest, const float* const* in, int size, std::uint8_t* out,
                   std::ptrdiff_t step) {
  const float* rows[kChannels];
  unrolled<kChannels>([&](int c) EDGERT_LAMBDA { rows[c] = in[c]; });
  for_each_block(size, [&](std::ptrdiff_t x) EDGERT_LAMBDA {
    Ints quads = splat32(0);
    unrolled<kChannels>([&](int c) EDGERT_LAMBDA {
      const Floats held = min(max(load_floats(rows[c] + x), splat(lowest)), splat(lowest + 255));
      quads = bit_or(quads, shift_left32(bit_and(round(held), splat32(0xff)), splat32(8 * c)));
    });
    if (step == 4) return store(out + 4 * x, quads);
    std::uint32_t each[kBlock];
    store(each, quads);
    unrolled<kBlock>([&](int i) EDGERT_LAMBDA { std::memcpy(out + (x + i) * step, each + i, 4); });
  });
}

void pack_quads(Element element, const float* const* in, int channels, int size, std::uint8_t* out,
                std::ptrdiff_t step) {
  if (size < kBlock) return scalar_kernels().pack_quads(element, in, channels, size, out, step);
  const float lowest = element == Element::kInt8 ? -128 : 0;
  (channels == 1 ? pack_quads_of<1> : pack_quads_of<3>)(lowest, in, size, out, step);
}

void transpose(const float* in, int in_pitch, int rows, int columns, float* out,
               std::ptrdiff_t out_pitch) {
  if (rows < kBlock || columns < 4) {
    return scalar_kernels().transpose(in, in_pitch, rows, columns, out, out_pitch);
  }
  for_each_block<4>(columns, [&](std::ptrdiff_t x) EDGERT_LAMBDA {
    for_each_block(rows, [&](std::ptrdiff_t y) EDGERT_LAMBDA {
      const float* from = in + y * in_pitch + x;
      Ints v[4];
      unrolled<4>([&](int j) EDGERT_LAMBDA {
        v[j] = load_halves(from + j * in_pitch, from + (j + 4) * in_pitch);
      });
      transpose4(v);
      unrolled<4>([&](int j) EDGERT_LAMBDA { store(out + (x + j) * out_pitch + y, v[j]); });
    });
  });
}

}  // namespace
}  // namespace edgert::preprocess::vectorised

namespace edgert::preprocess {

const Kernels& simd_kernels() {
  using namespace vectorised;
  static constexpr Kernels kKernels{
      sample_pairs, filter_row, filter_band, blend_bytes, blend_floats, unpack,  warp,      mix,
      pack,         pack_quads, transpose,   widen,       halve,        reorder, decode_yuv};
  return kKernels;
}

}  // namespace edgert::preprocess
