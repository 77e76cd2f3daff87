#pragma once

#include <optional>
#include <vector>

#include "backends/kneron/descriptors.h"
#include "edgert/preprocess.h"
#include "preprocess/npu_layout.h"

namespace edgert::kneron {

// Where each value of an input lies in the buffer that the NPU reads, and how it is quantized.
class InputLayout {
 public:
  // Throws ModelError for a layout that Kneron has not documented.
  InputLayout(const Node& node, const Chip& chip);

  std::int64_t bytes() const { return bytes_; }
  // `buffer` must have started as zeros: the padding is not written.
  void pack(const float* values, void* buffer) const;
  // Set if `preprocess` can write this layout by itself.
  std::optional<preprocess::NpuLayout> for_pictures(const Preprocess& preprocess) const;

 private:
  std::int64_t place_blocks(const Node& node, const Chip& chip);
  std::int64_t place_strides(const Node& node);
  const float* pack_axis(std::size_t axis, std::int64_t start, float factor, const float* values,
                         void* buffer) const;

  preprocess::Word word_ = preprocess::Word::kInt8;
  // An element's index is the sum of offsets_[axis][its position on that axis].
  std::vector<Shape> offsets_;
  std::vector<double> factors_;
  std::size_t factor_axis_;
  std::int64_t bytes_ = 0;
};

}  // namespace edgert::kneron
