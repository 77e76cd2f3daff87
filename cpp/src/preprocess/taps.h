// Resize filters, as lists of weighted source pixels. Only this file knows one filter from another.
#pragma once

#include <vector>

#include "edgert/recipe.h"

namespace edgert::preprocess {

// One axis of a resize. Positions are upright.
struct Axis {
  int source_size = 0;
  double from = 0;  // The stretch of the source that is resized.
  double length = 0;
  int resized = 0;  // The number of samples across that stretch.
  int first = 0;    // The samples that are wanted.
  int count = 0;
  bool reverse_samples = false;  // The output is mirrored.
  bool reverse_source = false;   // The frame is stored against the upright direction.
  bool pads = false;             // Taps outside the source read padding, not the edge.
  bool enlarging = false;        // True of either axis; OpenCV's `area` then changes its formula.
  int shift = 0;                 // The subsampling of the component that will be read.
};

// Sample i is the sum of count[i] stored pixels from first[i] on. Its weights add up to one.
struct Taps {
  std::vector<int> first;
  std::vector<int> count;
  std::vector<float> weights;   // `pitch` for each sample; zero past its count.
  std::vector<float> coverage;  // The share of each sample that is picture and not padding.
  int pitch = 0;
  int widest = 0;  // The largest count.
  int begin = 0;   // The stored pixels that any sample reads.
  int end = 0;

  int size() const { return static_cast<int>(first.size()); }
  const float* weights_of(int sample) const {
    return weights.data() + static_cast<std::size_t>(sample) * pitch;
  }

  // Reuses this object's memory, so that following a moving region does not allocate.
  void build(Resize filter, const Axis& axis);
};

}  // namespace edgert::preprocess
