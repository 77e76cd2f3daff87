#include "runtime/batches.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "edgert/error.h"

namespace edgert {
namespace {

// A view, which keeps a first axis of 1.
Tensor item_in(const BatchRun& run, std::size_t output, std::int64_t place) {
  const Tensor& all = run.outputs[output].tensor;
  if (run.batch == 1) return all;
  Shape shape = all.shape();
  shape[0] = 1;
  return {all.dtype(), shape, static_cast<char*>(all.data()) + all.bytes() / run.batch * place};
}

Tensor join_output(const std::vector<BatchRun>& runs, std::size_t output, const TensorInfo& image) {
  std::vector<Tensor> items;
  for (const BatchRun& run : runs) {
    for (std::int64_t i = 0; i < run.items; ++i) items.push_back(item_in(run, output, i));
  }
  Shape shape = items[0].shape();
  for (const Tensor& item : items) {
    if (item.shape() == shape) continue;
    throw ModelError(concat("output ", in_quotes(runs[0].outputs[output].name), " is ",
                            to_string(shape), " for one item and ", to_string(item.shape()),
                            " for another, which no array can hold; call the model for each, or "
                            "use a Pipeline"));
  }
  if (!takes_batch(image) || shape.empty() || shape[0] != 1) shape.insert(shape.begin(), 1);
  shape[0] = static_cast<std::int64_t>(items.size());
  Tensor joined(items[0].dtype(), shape);
  auto* to = static_cast<char*>(joined.data());
  for (const Tensor& item : items)
    to = std::copy_n(static_cast<char*>(item.data()), item.bytes(), to);
  return joined;
}

bool is_near(const NamedTensor& a, const NamedTensor& b) {
  constexpr float kShareOfLargest = 0.005F;  // A few steps of float16.
  if (a.tensor.shape() != b.tensor.shape()) return false;
  const Tensor first = a.tensor.to_float32();
  const Tensor second = b.tensor.to_float32();
  const float* begin = first.floats();
  const float* end = begin + first.size();
  float largest = 0;
  for (const float* value = begin; value != end; ++value) {
    if (std::isfinite(*value)) largest = std::max(largest, std::abs(*value));
  }
  return std::equal(begin, end, second.floats(), [&](float x, float y) {
    return x == y || std::abs(x - y) <= kShareOfLargest * largest ||
           (std::isnan(x) && std::isnan(y));
  });
}

}  // namespace

bool BatchRun::has_batch_axis() const {
  return std::all_of(outputs.begin(), outputs.end(), [&](const NamedTensor& output) {
    return !output.tensor.shape().empty() && output.tensor.shape()[0] == batch;
  });
}

NamedTensors BatchRun::item(std::int64_t place) const {
  NamedTensors own = outputs;
  for (std::size_t i = 0; batch > 1 && i < own.size(); ++i)
    own[i].tensor = item_in(*this, i, place).copy();
  return own;
}

std::vector<NamedTensors> split_runs(const std::vector<BatchRun>& runs) {
  std::vector<NamedTensors> items;
  for (const BatchRun& run : runs) {
    for (std::int64_t i = 0; i < run.items; ++i) items.push_back(run.item(i));
  }
  return items;
}

NamedTensors join_runs(const std::vector<BatchRun>& runs, const TensorInfo& image) {
  NamedTensors joined = runs[0].outputs;
  const bool is_one_full_run = runs.size() == 1 && runs[0].items == runs[0].batch;
  if (is_one_full_run && takes_batch(image) && runs[0].has_batch_axis()) return joined;
  for (std::size_t i = 0; i < joined.size(); ++i) joined[i].tensor = join_output(runs, i, image);
  return joined;
}

NamedTensors no_items(const std::vector<TensorInfo>& outputs, const TensorInfo& image) {
  NamedTensors empty;
  for (const TensorInfo& output : outputs) {
    Shape shape = output.shape;
    if (!takes_batch(image) || shape.empty() || (shape[0] > 1 && shape[0] != image.shape[0]))
      shape.insert(shape.begin(), 0);
    std::replace(shape.begin(), shape.end(), -1, 0);
    shape[0] = 0;
    empty.push_back({output.name, Tensor(output.dtype, shape)});
  }
  return empty;
}

bool nearly_equal(const NamedTensors& a, const NamedTensors& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), is_near);
}

}  // namespace edgert
