// The few rows that a thread works in. They stay in its first-level cache.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "preprocess/kernels/kernels.h"

namespace edgert::preprocess {

// Rows of floats that start on cache lines. Memory only ever grows.
class FloatRows {
 public:
  void reserve(int rows, int size) {
    pitch_ = (size + kPerLine - 1) / kPerLine * kPerLine;
    const std::size_t needed = static_cast<std::size_t>(rows) * pitch_ + kPerLine;
    if (storage_.size() < needed) storage_.resize(needed);
    void* start = storage_.data();
    std::size_t space = needed * sizeof(float);
    first_ = static_cast<float*>(std::align(kPerLine * sizeof(float), 1, start, space));
  }

  float* row(int index) const { return first_ + static_cast<std::ptrdiff_t>(index) * pitch_; }
  int pitch() const { return pitch_; }

  // A sink that stores values unchanged in `channels` rows, `spacing` rows apart.
  Sink sink(int first_row, int channels, int spacing = 1) const {
    Sink sink{{}, {1, 1, 1}, {}};
    for (int c = 0; c < channels; ++c) sink.row[c] = row(first_row + c * spacing);
    return sink;
  }

 private:
  static constexpr int kPerLine = 16;

  std::vector<float> storage_;
  float* first_ = nullptr;
  int pitch_ = 0;
};

struct Scratch {
  FloatRows samples;                   // Resampled channels, before colour conversion.
  FloatRows values;                    // Normalised values, before packing.
  FloatRows band;                      // Rows of a sideways frame, before they are turned upright.
  FloatRows ring;                      // Horizontally resized source rows, for the vertical filter.
  std::vector<int> ring_rows;          // The source row in each slot of the ring.
  std::vector<std::int16_t> words[2];  // Source rows in 16 bits.
  std::vector<std::uint8_t> bytes;     // Rows of 8-bit levels.
  std::vector<const std::uint8_t*> byte_rows;
  std::vector<const float*> float_rows;
};

}  // namespace edgert::preprocess
