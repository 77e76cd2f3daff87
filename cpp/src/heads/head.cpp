// Which output is read, by which head, and whether the labels fit it.
#include <algorithm>
#include <utility>

#include "base/text.h"
#include "edgert/error.h"
#include "edgert/heads.h"
#include "heads/class_counts.h"
#include "heads/labels.h"

namespace edgert {

EDGERT_ENUM_NAMES(HeadKind, "head", "topk", "mask", "boxes", "raw")

namespace {

const TensorInfo& choose_output(const std::vector<TensorInfo>& outputs,
                                const std::optional<std::string>& name) {
  for (const TensorInfo& output : outputs) {
    if (!name || output.name == *name) return output;
  }
  throw InvalidInput(concat(
      "the model has no output ", in_quotes(name.value_or("")),
      "; it gives: ", join(outputs, ", ", [](const TensorInfo& each) { return each.name; })));
}

// One row for each image, of floats or of quantized bytes. Wider integers are ids or counts.
bool holds_class_scores(const TensorInfo& output, const TensorInfo& image) {
  const Shape& shape = output.shape;
  const DType dtype = output.dtype;
  const bool floats =
      dtype == DType::kFloat16 || dtype == DType::kFloat32 || dtype == DType::kFloat64;
  return (floats || element_size(dtype) == 1) && shape.size() >= 2 &&
         (shape[0] < 0 || shape[0] == image.shape.at(0)) &&
         std::all_of(shape.begin() + 2, shape.end(), [](std::int64_t side) { return side == 1; });
}

}  // namespace

Head::Head(const TensorInfo& image, const std::vector<TensorInfo>& outputs, HeadOptions options)
    : options_(std::move(options)) {
  const TensorInfo& chosen = choose_output(outputs, options_.output);
  output_ = chosen.name;
  kind_ =
      options_.kind.value_or(holds_class_scores(chosen, image) ? HeadKind::kTopk : HeadKind::kRaw);
}

Answer Head::operator()(const NamedTensors& outputs, const Transform& transform) const {
  const Tensor& output = find_tensor(outputs, output_);
  Answer answer;
  std::optional<std::int64_t> classes;
  switch (kind_) {
    case HeadKind::kTopk:
      answer = topk(output, options_.top);
      classes = output.size();
      break;
    case HeadKind::kMask:
      answer = mask(output, transform, options_.layout);
      classes = mask_classes(output.shape(), options_.layout);
      break;
    case HeadKind::kBoxes:
      answer = boxes(output, transform, options_.boxes);
      classes = box_classes(output.shape(), options_.boxes.format);
      break;
    case HeadKind::kRaw:
      answer = outputs;
      break;
  }
  check_labels(options_.labels, classes);
  return answer;
}

}  // namespace edgert
