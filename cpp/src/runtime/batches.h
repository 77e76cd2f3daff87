// Sharing the outputs of a batch out among its items, and joining them again.
#pragma once

#include <cstdint>
#include <vector>

#include "edgert/tensor.h"

namespace edgert {

inline bool takes_batch(const TensorInfo& image) { return image.shape.size() == 4; }

// One run of a model.
struct BatchRun {
  NamedTensors outputs;
  std::int64_t batch = 1;  // Of the input.
  std::int64_t items = 1;  // The first so many of the batch were wanted, and the rest is padding.

  // Whether the first axis of every output is as long as the batch.
  bool has_batch_axis() const;
  // The outputs as if the item had run alone. They are copies unless it did, so that one camera's
  // kept result neither holds nor shows the others'. Needs has_batch_axis() above a batch of 1.
  NamedTensors item(std::int64_t place) const;
};

// Every item of the runs, in order.
std::vector<NamedTensors> split_runs(const std::vector<BatchRun>& runs);
// One or more runs' items along the first axis, which an output gains if it or the model's
// `image` input has none for them. Throws ModelError if their shapes differ.
NamedTensors join_runs(const std::vector<BatchRun>& runs, const TensorInfo& image);
// What join_runs() would give for no item.
NamedTensors no_items(const std::vector<TensorInfo>& outputs, const TensorInfo& image);

// The same shapes, and the same values but for the rounding that differs between batch sizes.
bool nearly_equal(const NamedTensors& a, const NamedTensors& b);

}  // namespace edgert
