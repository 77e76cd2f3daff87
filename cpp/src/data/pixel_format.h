// The one table that says where each pixel format keeps its samples.
#pragma once

#include <array>

#include "edgert/frame.h"

namespace edgert {

// Channels that share a plane and a sampling grid, and so are resampled together.
struct Component {
  int plane = 0;
  int step = 1;  // Samples from one pixel to the next.
  int channels = 1;
  std::array<int, 3> offset{};  // Of each channel within a pixel, in samples, ascending.
  int shift_x = 0;              // Chroma subsampling, as a power of two.
  int shift_y = 0;
};

enum class ColorModel { kRgb, kGray, kYuv };

struct FormatInfo {
  ColorModel model;
  int component_count;
  std::array<Component, 3> components;
  // Which of R, G, B or Y, U, V each channel is, counting channels through the components.
  std::array<int, 3> role;
  // The first plane holds `group_pixels` pixels in `group_bytes` bytes.
  int group_pixels;
  int group_bytes;
  // Samples are wider than a byte, so rows are unpacked before they are resampled.
  bool deep;
};

const FormatInfo& format_info(PixelFormat format);

// The number of samples across `size` pixels of a component subsampled by `shift`.
constexpr int subsampled(int size, int shift) { return (size + (1 << shift) - 1) >> shift; }

}  // namespace edgert
