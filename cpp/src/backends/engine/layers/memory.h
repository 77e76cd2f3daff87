// Where a network's tensors are.
#pragma once

#include <algorithm>
#include <cstdint>

#include "backends/engine/kernels/kernels.h"
#include "edgert/tensor.h"

namespace edgert::engine {

// What one layer writes, or an input, or a constant.
struct Buffer {
  enum class Home { kArena, kInput, kOutput, kConstant };

  Home home = Home::kArena;
  std::int64_t size = 0;
  std::int64_t place = 0;  // Its offset in the arena, or the number of its input or output.
  Tensor constant;

  // For a map, which is always in the arena. A batch's images lie one below the other.
  int images = 0;
  int height = 0;
  int width = 0;
  int channels = 0;
  int pitch = 0;      // Floats in a pixel. 0 if this is no map.
  int kept_rows = 0;  // If fewer than rows(), they form a ring.

  int rows() const { return images * height; }
};

// Some adjacent channels of a map.
struct Map {
  int buffer = 0;
  int first = 0;
  int channels = 0;
};

inline bool operator==(const Map& a, const Map& b) {
  return a.buffer == b.buffer && a.first == b.first && a.channels == b.channels;
}

// One channel of an image tensor, wherever it lies.
struct Channel {
  int buffer;
  std::int64_t offset;
  std::int64_t image_step;
  std::int64_t row_step;
  std::int64_t column_step;

  // Whether `other` is the same but for lying `distance` further on.
  bool precedes(const Channel& other, std::int64_t distance) const {
    return other.buffer == buffer && other.offset == offset + distance &&
           other.image_step == image_step && other.row_step == row_step &&
           other.column_step == column_step;
  }
};

// All that one run reads and writes.
struct Memory {
  const Kernels& kernels;
  const Buffer* buffers;
  float* arena;
  float* scratch;  // Any layer may overwrite it.
  const Tensor* inputs;
  const Tensor* outputs;

  float* data(int buffer) const {
    const Buffer& found = buffers[buffer];
    if (found.home == Buffer::Home::kArena) return arena + found.place;
    if (found.home == Buffer::Home::kConstant) return static_cast<float*>(found.constant.data());
    const Tensor* ports = found.home == Buffer::Home::kInput ? inputs : outputs;
    return static_cast<float*>(ports[found.place].data());
  }

  float* row(int buffer, int y) const {
    const Buffer& map = buffers[buffer];
    const int slot = y < map.kept_rows ? y : y % map.kept_rows;
    return arena + map.place + std::int64_t{slot} * map.width * map.pitch;
  }
  float* row(const Map& map, int y) const { return row(map.buffer, y) + map.first; }

  // Where the rows that follow `y` in memory end, or `last` if that is sooner.
  int unbroken(int buffer, int y, int last) const {
    const int kept = buffers[buffer].kept_rows;
    return last <= kept ? last : std::min(last, y - y % kept + kept);
  }

  int vectors(int channels) const { return (channels + kernels.lanes - 1) / kernels.lanes; }
};

}  // namespace edgert::engine
