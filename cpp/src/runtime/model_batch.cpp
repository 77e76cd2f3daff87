// A Model as a task that takes batches.
#include <limits>

#include "base/text.h"
#include "edgert/error.h"
#include "edgert/model.h"

namespace edgert {
namespace {

// Keeps the first axis, as for a frame that ran alone. A copy, so that one camera's kept result
// neither holds nor shows the others'.
Tensor item_of(const NamedTensor& output, std::size_t item, std::size_t items) {
  const Tensor& all = output.tensor;
  Shape shape = all.shape();
  if (shape.empty() || shape[0] != static_cast<std::int64_t>(items)) {
    throw ModelError(concat("output ", in_quotes(output.name), ", ", to_string(shape),
                            ", does not hold one item for each of ", items,
                            " frames; give this model workers without a batch"));
  }
  shape[0] = 1;
  return Tensor(all.dtype(), shape, static_cast<char*>(all.data()) + all.bytes() / items * item)
      .copy();
}

}  // namespace

int Model::max_batch() const {
  const std::int64_t fixed = input().shape[0];
  return fixed > 0 ? static_cast<int>(fixed) : std::numeric_limits<int>::max();
}

std::vector<std::any> Model::process_batch(const std::vector<Frame>& frames,
                                           const std::vector<TaskContext*>& contexts) {
  const double start = monotonic_seconds();
  const NamedTensors outputs = run_frames(frames);
  const double seconds = monotonic_seconds() - start;
  std::vector<std::any> values;
  for (std::size_t i = 0; i < frames.size(); ++i) {
    contexts[i]->add_time("batch", seconds);
    contexts[i]->transform = preprocess().transform(frames[i]);
    NamedTensors own;
    for (const NamedTensor& output : outputs)
      own.push_back({output.name, item_of(output, i, frames.size())});
    values.emplace_back(std::move(own));
  }
  return values;
}

}  // namespace edgert
