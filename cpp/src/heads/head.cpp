// Which kind of head reads a model, and which output.
#include "edgert/head.h"

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "base/text.h"
#include "edgert/error.h"
#include "heads/reader.h"
#include "heads/values.h"

namespace edgert {
namespace {

bool has_batch_axis(const TensorInfo& image) { return image.shape.size() >= 4; }

// One row for each image, of floats or of quantized bytes. Wider integers are ids or counts.
bool holds_class_scores(const TensorInfo& output, const TensorInfo& image) {
  Shape shape = output.shape;
  if (shape.size() == 1 && !has_batch_axis(image)) shape.insert(shape.begin(), 1);
  const std::int64_t batch = has_batch_axis(image) ? image.shape[0] : 1;
  return (is_floating(output.dtype) || element_size(output.dtype) == 1) && shape.size() >= 2 &&
         (shape[0] < 0 || shape[0] == batch) &&
         std::all_of(shape.begin() + 2, shape.end(), [](std::int64_t side) { return side == 1; });
}

bool mentions(std::string_view name, std::initializer_list<std::string_view> words) {
  const std::string lower = lower_case(std::string(name));
  return std::any_of(words.begin(), words.end(),
                     [&](std::string_view word) { return lower.find(word) != std::string::npos; });
}

// Rows that the graph picks by their values are boxes, however few a frame may leave.
bool picks_its_rows(const ModelOutline& model, std::size_t output) {
  constexpr std::int64_t kFewestOfABox = 6;
  constexpr std::int64_t kMostOfABox = 7;
  const Shape& shape = model.outputs[output].shape;
  const bool is_batched = has_batch_axis(model.image) && model.image.shape[0] < 0;
  return shape.size() == 2 && shape[0] < 0 &&
         mentions(last_operator(model, output), {"gather", "compress", "concat"}) &&
         (!is_batched || (shape[1] >= kFewestOfABox && shape[1] <= kMostOfABox));
}

// Landmarks, embeddings and a detector's columns have the shape of scores too, and softmax would
// make sure classes of them. Raw outputs are never wrong, so a doubt is enough.
bool may_mean_classes(const ModelOutline& model, const HeadOptions& options, std::size_t output) {
  const auto is_of_boxes = [](const TensorInfo& each) { return mentions(each.name, {"box"}); };
  if (picks_its_rows(model, output) ||
      (!options.output && std::any_of(model.outputs.begin(), model.outputs.end(), is_of_boxes)))
    return false;
  const std::string& name = model.outputs[output].name;
  if (mentions(last_operator(model, output), {"softmax"}) ||
      mentions(name, {"logit", "prob", "softmax", "score", "class"}))
    return true;
  return (model.outputs.size() == 1 || options.output) &&
         !mentions(name, {"landmark", "keypoint", "embed", "feature", "box"});
}

HeadKind infer_kind(const ModelOutline& model, const HeadOptions& options, const Labels& labels) {
  if (options.format) return HeadKind::kBoxes;
  const std::size_t output = chosen_output(model, options);
  const bool wants_classes = options.k || options.activation || !labels.empty();
  const bool scores = holds_class_scores(model.outputs[output], model.image) &&
                      (wants_classes || may_mean_classes(model, options, output));
  // A list of boxes after NMS has the shape of a batch of scores, but is put together from columns.
  // So has the (1, boxes, 1) of a detector with one class.
  if (scores && model.outputs[output].shape.size() <= 2 && last_operator(model, output) != "Concat")
    return HeadKind::kTopk;
  if (is_plainly_a_detector(model, options)) return HeadKind::kBoxes;
  return scores ? HeadKind::kTopk : HeadKind::kRaw;
}

// Zero if it is free.
Size size_of(const TensorInfo& image) {
  Shape sides = image.shape;
  if (has_batch_axis(image)) sides.erase(sides.begin());
  if (sides.size() == 3)
    sides.erase(sides[0] == 1 || sides[0] == 3 ? sides.begin() : sides.end() - 1);
  const auto is_side = [](std::int64_t side) { return side > 0 && side < (1 << 30); };
  if (sides.size() != 2 || !is_side(sides[0]) || !is_side(sides[1])) return {};
  return {static_cast<int>(sides[1]), static_cast<int>(sides[0])};
}

void check_quantization(const ModelOutline& model, const HeadOptions& options) {
  for (const std::size_t count : {options.quant_scale.size(), options.zero_point.size()}) {
    if (count <= 1 || count == model.outputs.size()) continue;
    throw InvalidInput(concat("head: quant_scale or zero_point has ", count,
                              " values, but it needs 1, or one for each of the model's ",
                              model.outputs.size(), " outputs"));
  }
  if (options.quant_scale.empty() && !options.zero_point.empty())
    throw InvalidInput("head: zero_point needs a quant_scale");
}

}  // namespace

std::size_t chosen_output(const ModelOutline& model, const HeadOptions& options) {
  for (std::size_t i = 0; i < model.outputs.size(); ++i) {
    if (!options.output || model.outputs[i].name == *options.output) return i;
  }
  throw InvalidInput(concat(
      "the model has no output ", in_quotes(options.output.value_or("")),
      "; it gives: ", join(model.outputs, ", ", [](const TensorInfo& each) { return each.name; })));
}

std::string_view last_operator(const ModelOutline& model, std::size_t output) {
  const auto found = model.last_operators.find(model.outputs[output].name);
  return found == model.last_operators.end() ? std::string_view() : found->second;
}

ModelOutline outline_of(const Tensor& output, Size input) {
  // An outline's empty shape is an unknown one, but a tensor's is a lone value.
  const Shape shape = output.shape().empty() ? Shape{1} : output.shape();
  return {{"", DType::kFloat32, {1, 3, input.height, input.width}, {}},
          input,
          {{"", output.dtype(), shape, {}}},
          {}};
}

struct Head::Impl {
  HeadKind kind = HeadKind::kRaw;
  HeadOptions options;
  Labels labels;
  std::vector<std::string> names;  // Of the outputs.
  Reader reader;
};

Head::Head(const ModelOutline& model, const HeadOptions& options, Labels labels) {
  options.validate();
  ModelOutline sized = model;
  if (sized.image_size.width <= 0 || sized.image_size.height <= 0)
    sized.image_size = size_of(model.image);
  HeadOptions words = options.over({});
  const std::size_t output = chosen_output(sized, words);
  auto impl = std::make_shared<Impl>();
  impl->kind = words.kind ? *words.kind : infer_kind(sized, words, labels);
  words.kind = impl->kind;
  words = words.over({});
  check_quantization(sized, words);
  if (impl->kind == HeadKind::kBoxes) {
    impl->reader = open_boxes(sized, words, labels);
  } else if (impl->kind != HeadKind::kRaw) {
    impl->reader = (impl->kind == HeadKind::kTopk ? open_topk : open_mask)(sized, words, labels);
    // What was settled holds for this output alone.
    if (model.outputs.size() > 1) words.output = model.outputs[output].name;
  }
  for (const TensorInfo& each : model.outputs) impl->names.push_back(each.name);
  impl->options = std::move(words);
  impl->labels = std::move(labels);
  impl_ = std::move(impl);
}

HeadKind Head::kind() const { return impl_->kind; }
const HeadOptions& Head::options() const { return impl_->options; }
const Labels& Head::labels() const { return impl_->labels; }

Answer Head::operator()(const NamedTensors& outputs, const Transform& transform) const {
  if (!impl_->reader) return outputs;
  std::vector<Tensor> ordered;
  ordered.reserve(impl_->names.size());
  for (const std::string& name : impl_->names)
    ordered.push_back(dequantized(find_tensor(outputs, name), impl_->options, ordered.size()));
  return impl_->reader(ordered, transform);
}

}  // namespace edgert
