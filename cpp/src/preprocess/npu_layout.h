// Pictures that are stored as an NPU reads them, and not as a dense tensor.
#pragma once

#include <array>
#include <cstdint>

#include "preprocess/kernels/kernels.h"

namespace edgert::preprocess {

// Values are rounded to nearest even and saturated. The 16-bit kinds have bit 0 cleared.
enum class Word {
  kInt8,
  kUint8,
  kInt16,
  kHighLow,  // Each run of 16 elements is 16 bytes of their bits 1-7, then 16 of their bits 8-15.
};

// Stores one value as element `index` of `buffer`. NaN becomes 0.
void store_word(Word word, float value, std::int64_t index, void* buffer);

// Strides are in elements. What lies between the elements must start as zero, and stays so.
struct NpuLayout {
  Word word = Word::kInt8;
  std::int64_t channel_stride = 0;
  std::int64_t row_stride = 0;
  std::int64_t pixel_stride = 0;
  std::array<double, 3> factor{1, 1, 1};  // What each channel's values are multiplied by.

  // Stores `size` pixels, already multiplied, from (x, y) on.
  void store_row(const Kernels& kernels, const float* const* rows, int channels, int size, int x,
                 int y, void* buffer) const;
};

}  // namespace edgert::preprocess
