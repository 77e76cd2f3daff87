#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.h"
#include "edgert/error.h"
#include "edgert/heads.h"

namespace edgert {
namespace {

bool is_distribution(const std::vector<float>& values) {
  const auto [lowest, highest] = std::minmax_element(values.begin(), values.end());
  // The slack covers float16 and quantized outputs.
  return *lowest >= 0 && *highest <= 1 &&
         std::abs(std::accumulate(values.begin(), values.end(), 0.0) - 1) < 0.02;
}

void softmax(std::vector<float>& values) {
  const float highest = *std::max_element(values.begin(), values.end());
  double total = 0;
  for (float& value : values) total += value = std::exp(value - highest);
  for (float& value : values) value = static_cast<float>(value / total);
}

}  // namespace

std::vector<ClassScore> topk(const Tensor& scores, int k) {
  if (k < 1) throw InvalidInput(concat("topk: k is ", k, ", but it must be 1 or more"));
  const Shape& shape = scores.shape();
  if (scores.size() == 0 ||
      std::count_if(shape.begin(), shape.end(), [](auto side) { return side > 1; }) > 1) {
    throw InvalidInput(concat("topk: the output is ", to_string(shape),
                              ", but one score for each class is needed, such as (1, 1000)"));
  }
  const Tensor floats = scores.to_float32();
  std::vector<float> values(floats.floats(), floats.floats() + floats.size());
  // Minus infinity is how some models rule a class out.
  if (std::any_of(values.begin(), values.end(), [](float value) { return std::isnan(value); }) ||
      std::isinf(*std::max_element(values.begin(), values.end()))) {
    throw ModelError("topk: the scores hold NaN or infinity; check the model and its recipe");
  }
  std::vector<int> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  const auto kept =
      order.begin() + std::min<std::ptrdiff_t>(k, static_cast<std::ptrdiff_t>(order.size()));
  std::partial_sort(order.begin(), kept, order.end(), [&](int a, int b) {
    return values[a] > values[b] || (values[a] == values[b] && a < b);
  });
  if (values.size() > 1 && !is_distribution(values)) softmax(values);
  std::vector<ClassScore> best;
  std::transform(order.begin(), kept, std::back_inserter(best),
                 [&](int index) { return ClassScore{index, values[index]}; });
  return best;
}

}  // namespace edgert
