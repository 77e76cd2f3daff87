#include "preprocess/npu_layout.h"

#include <algorithm>
#include <cmath>

namespace edgert::preprocess {
namespace {

// As unsigned bits. Adding 1.5 * 2^23 rounds to nearest even without a call.
unsigned rounded(float value, float lowest, float highest) {
  constexpr float kRounder = 0x1.8p23F;
  const float held = std::isnan(value) ? 0 : std::clamp(value, lowest, highest);
  return static_cast<unsigned>(static_cast<int>(held + kRounder - kRounder));
}

}  // namespace

void store_word(Word word, float value, std::int64_t index, void* buffer) {
  auto* bytes = static_cast<std::uint8_t*>(buffer);
  if (word == Word::kInt8 || word == Word::kUint8) {
    bytes[index] = word == Word::kInt8 ? rounded(value, -128, 127) : rounded(value, 0, 255);
    return;
  }
  const unsigned bits = rounded(value, -32768, 32766);
  if (word == Word::kInt16) {
    bytes[2 * index] = bits & 0xfe;
    bytes[2 * index + 1] = bits >> 8;
  } else {
    std::uint8_t* low = bytes + index / 16 * 32 + index % 16;
    low[0] = (bits & 0xff) >> 1;
    low[16] = bits >> 8;
  }
}

void NpuLayout::store_row(const Kernels& kernels, const float* const* rows, int channels, int size,
                          int x, int y, void* buffer) const {
  const std::int64_t first = y * row_stride + x * pixel_stride;
  if (word == Word::kInt8 || word == Word::kUint8) {
    const Element element = word == Word::kInt8 ? Element::kInt8 : Element::kUint8;
    std::uint8_t* out = static_cast<std::uint8_t*>(buffer) + first;
    const bool interleaved = channels == 1 || channel_stride == 1;
    if (pixel_stride == 1) {
      for (int c = 0; c < channels; ++c)
        kernels.pack(element, rows + c, 1, size, out + c * channel_stride);
      return;
    }
    if (interleaved && pixel_stride == channels)
      return kernels.pack(element, rows, channels, size, out);
    if (interleaved && pixel_stride % 4 == 0 && row_stride % 4 == 0)
      return kernels.pack_quads(element, rows, channels, size, out, pixel_stride);
  }
  for (int c = 0; c < channels; ++c) {
    for (int i = 0; i < size; ++i)
      store_word(word, rows[c][i], first + c * channel_stride + i * pixel_stride, buffer);
  }
}

}  // namespace edgert::preprocess
