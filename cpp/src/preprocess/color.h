// From a frame's own channels to the recipe's, as one affine map.
#pragma once

#include <array>

#include "data/pixel_format.h"
#include "edgert/frame.h"
#include "edgert/recipe.h"
#include "preprocess/kernels/kernels.h"
#include "preprocess/scratch.h"

namespace edgert::preprocess {

// Resampling is linear, so colour is converted after it, on the output's few pixels.
class ColorStage {
 public:
  ColorStage() = default;
  ColorStage(const Frame& frame, Color color, Finish finish, const Kernels& kernels);

  // The leading components of the format that have to be sampled.
  int component_count() const { return component_count_; }
  int outputs() const { return mix_.outputs; }
  const Mix& mix() const { return mix_; }

  // Where component `index` is to be sampled to: straight into `out` if only the channel order
  // differs, or else into `samples`. Sampled values times `unit` are the frame's own samples.
  Sink sink_for(int index, const Sink& out, const FloatRows& samples, float unit) const;
  // Completes `out` once every component has been sampled. Levels are rounded only by the `last`
  // step.
  void convert(const FloatRows& samples, int size, const Sink& out, bool last,
               Ahead ahead = {}) const;
  // Whether each output is a multiple of a channel of the first component. A kernel that clamps
  // can then write levels to reordered(levels), and leave convert() out.
  bool only_reorders() const { return permutes_ && component_count_ == 1; }
  Sink reordered(const Sink& levels) const;

 private:
  void finish_channel(const float* in, float gain, bool round, int size, const Sink& out,
                      int channel) const;

  const Kernels* kernels_ = nullptr;
  const FormatInfo* format_ = nullptr;
  int component_count_ = 0;
  Mix mix_{};
  bool permutes_ = false;        // Each output is a multiple of one input...
  bool direct_ = false;          // ...and needs no Finish either.
  std::array<int, 3> target_{};  // The output of each input, when it permutes.
};

Packing packing_of(PixelFormat format);

}  // namespace edgert::preprocess
