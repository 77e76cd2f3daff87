// From one score for each class to the likeliest classes.
#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>

#include "base/text.h"
#include "edgert/error.h"
#include "edgert/heads.h"
#include "heads/labels.h"
#include "heads/reader.h"
#include "heads/values.h"

namespace edgert {
namespace {

enum class ScoreKind { kUnknown, kProbabilities, kLogits };

void check_one_axis(const Shape& shape, std::size_t first_axis) {
  const auto first =
      shape.begin() + static_cast<std::ptrdiff_t>(std::min(first_axis, shape.size()));
  if (std::count(first, shape.end(), 0) == 0 &&
      std::count_if(first, shape.end(), [](auto side) { return side > 1; }) <= 1)
    return;
  throw InvalidInput(concat("topk: the output is ", to_string(shape),
                            ", but one score for each class is needed, such as (1, 1000)"));
}

bool is_byte(DType dtype) { return dtype == DType::kUint8 || dtype == DType::kInt8; }

std::vector<float> values_of(const Tensor& tensor) {
  const Tensor floats = as_floats(tensor);
  return {floats.floats(), floats.floats() + floats.size()};
}

// What one frame shows. Zeros alone could be either.
ScoreKind kind_shown(const Tensor& scores) {
  const bool bytes = is_byte(scores.dtype());
  const std::vector<float> values = values_of(bytes ? scaled_bytes(scores) : scores);
  const auto others = std::count_if(values.begin(), values.end(), [](float v) { return v != 0; });
  if (others == 0) return ScoreKind::kUnknown;
  if (bytes) {
    const double rounding = static_cast<double>(others) * 0.5 / 255;
    const double sum = std::accumulate(values.begin(), values.end(), 0.0);
    return sum <= 1 + 2 * kScoreSlack + rounding ? ScoreKind::kProbabilities : ScoreKind::kLogits;
  }
  return std::all_of(values.begin(), values.end(), is_score) ? ScoreKind::kProbabilities
                                                             : ScoreKind::kLogits;
}

Activation infer_activation(const Tensor& scores, Settled<ScoreKind>& guess) {
  if (scores.size() == 1) return Activation::kNone;
  const ScoreKind shown = kind_shown(scores);
  if (guess.settle(shown) == ScoreKind::kLogits) return Activation::kSoftmax;
  if (shown != ScoreKind::kLogits) return Activation::kNone;
  throw InvalidInput(
      "topk: the first frame's scores were probabilities, but this one's are not; say which with "
      "activation=softmax, sigmoid or none in the head");
}

void activate(std::vector<float>& values, Activation activation) {
  if (activation == Activation::kSigmoid) {
    for (float& value : values) value = static_cast<float>(sigmoid(value));
  } else if (activation == Activation::kSoftmax) {
    const float highest = *std::max_element(values.begin(), values.end());
    double total = 0;
    for (float& value : values) total += value = std::exp(value - highest);
    for (float& value : values) value = static_cast<float>(value / total);
  }
}

std::vector<ClassScore> likeliest(const Tensor& scores, int k, std::optional<Activation> known,
                                  Settled<ScoreKind>& guess) {
  check_one_axis(scores.shape(), 0);
  std::vector<float> values = values_of(scores);
  // Minus infinity is how some models rule a class out.
  if (std::any_of(values.begin(), values.end(), [](float value) { return std::isnan(value); }) ||
      std::isinf(*std::max_element(values.begin(), values.end())))
    refuse_nan("topk");
  std::vector<int> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  const auto kept =
      order.begin() + std::min<std::ptrdiff_t>(k, static_cast<std::ptrdiff_t>(order.size()));
  std::partial_sort(order.begin(), kept, order.end(), [&](int a, int b) {
    return values[a] > values[b] || (values[a] == values[b] && a < b);
  });
  const Activation activation = known ? *known : infer_activation(scores, guess);
  if (activation == Activation::kNone && is_byte(scores.dtype()))
    values = values_of(scaled_bytes(scores));
  activate(values, activation);
  std::vector<ClassScore> best;
  std::transform(order.begin(), kept, std::back_inserter(best),
                 [&](int index) { return ClassScore{index, values[index]}; });
  return best;
}

// A lone value after a linear layer may be any measure, such as an age, so it is kept.
std::optional<Activation> activation_after(std::string_view name,
                                           std::optional<std::int64_t> classes) {
  if (name == "Softmax" || name == "Sigmoid") return Activation::kNone;
  const bool logits = name == "Gemm" || name == "MatMul" || name == "Conv" || name == "LogSoftmax";
  if (logits && classes.value_or(1) > 1) return Activation::kSoftmax;
  return std::nullopt;
}

// Unset if a free side, other than the batch, leaves it open.
std::optional<std::int64_t> class_count(const Shape& shape) {
  if (shape.size() < 2 || *std::min_element(shape.begin() + 1, shape.end()) < 0)
    return std::nullopt;
  const std::int64_t longest = *std::max_element(shape.begin() + 1, shape.end());
  return longest > 1 || shape[0] <= 1 ? std::optional(longest) : std::nullopt;
}

}  // namespace

Reader open_topk(const ModelOutline& model, HeadOptions& options, const Labels& labels) {
  const std::size_t output = chosen_output(model, options);
  const Shape& shape = model.outputs[output].shape;
  const bool may_batch = model.image.shape.size() >= 4 && model.image.shape[0] != 1;
  check_one_axis(shape, may_batch ? 1 : 0);
  check_labels(labels, class_count(shape));
  if (!options.activation) {
    const auto classes = shape.size() == 1 && !may_batch ? shape[0] : class_count(shape);
    options.activation = activation_after(last_operator(model, output), classes);
  }
  return [output, labels, k = options.k.value_or(5), activation = options.activation,
          guess = std::make_shared<Settled<ScoreKind>>()](const std::vector<Tensor>& outputs,
                                                          const Transform& /*transform*/) {
    Classes best{likeliest(outputs[output], k, activation, *guess), {}};
    check_labels(labels, outputs[output].size());
    if (labels.empty()) return best;
    for (const ClassScore& each : best.items) best.labels.push_back(label_of(each.index, labels));
    return best;
  };
}

std::vector<ClassScore> topk(const Tensor& scores, int k) {
  if (k < 1) throw InvalidInput(concat("topk: k is ", k, ", but it must be 1 or more"));
  Settled<ScoreKind> guess;
  return likeliest(scores, k, std::nullopt, guess);
}

}  // namespace edgert
