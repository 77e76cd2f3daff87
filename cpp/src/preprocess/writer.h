#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "edgert/recipe.h"
#include "preprocess/npu_layout.h"
#include "preprocess/placement.h"
#include "preprocess/sampler.h"

namespace edgert::preprocess {

// Knows the tensor: its normalisation, layout, type and padding. Fixed by the recipe alone.
class Writer {
 public:
  Writer(const Recipe& recipe, const Kernels& kernels, const std::optional<NpuLayout>& npu = {});

  // True if the tensor is a plain 8-bit image.
  bool holds_levels() const { return holds_levels_; }

  // Fills rows `begin` to `end` of the sampler's own.
  void write(const Sampler& sampler, const Frame& frame, const Placement& placement, int begin,
             int end, void* tensor, Scratch& scratch) const;
  // Fills what the picture does not cover.
  void write_padding(const Placement& placement, void* tensor) const;

 private:
  void write_sideways(const Sampler& sampler, const Frame& frame, const Placement& placement,
                      int begin, int end, void* tensor, Scratch& scratch) const;
  Sink normalising(Sink sink) const;
  std::uint8_t* address(void* tensor, int plane, int x, int y) const;
  void pack(const Sink& values, int size, void* tensor, int x, int y) const;

  const Kernels& kernels_;
  std::optional<NpuLayout> npu_;
  int width_;
  int height_;
  int channels_;
  int planes_;  // `channels_` for NCHW and 1 for NHWC.
  Element element_;
  std::size_t pixel_bytes_;  // Within a plane.
  bool holds_levels_;
  bool holds_float_planes_;  // Then samplers write into the tensor itself.
  Sink normalisation_{};
  PadValues pad_{};
  FloatRows pad_values_;
  std::vector<std::uint8_t> pad_rows_;  // One finished row of padding for each plane.
};

}  // namespace edgert::preprocess
