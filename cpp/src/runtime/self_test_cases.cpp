#include "runtime/self_test_cases.h"

#include <algorithm>

#include "edgert/error.h"
#include "heads/values.h"
#include "runtime/model_head.h"

namespace edgert::self_test {
namespace {

constexpr std::int64_t kMaskStep = 4;  // Pixels.

std::array<float, 3> narrowed(const Keypoint& point) {
  return {static_cast<float>(point.x), static_cast<float>(point.y), point.score};
}

void keep_mask(const Mask& mask, Case& each) {
  const auto* classes = static_cast<const char*>(mask.classes.data());
  const Shape& shape = mask.classes.shape();
  for (std::int64_t y = 0; y < shape[0]; y += kMaskStep) {
    for (std::int64_t x = 0; x < shape[1]; x += kMaskStep) each.mask += classes[y * shape[1] + x];
  }
}

}  // namespace

Head head_for(const Model& model, const Stored& stored) {
  const std::vector<TensorInfo>& outputs = model.session().outputs();
  if (stored.head_output >= outputs.size())
    throw InvalidInput("it has fewer outputs than the original");
  HeadOptions words = HeadOptions::parse(stored.head);
  if (stored.head_output > 0) words.output = outputs[stored.head_output].name;
  const HeadOptions carried = HeadOptions::parse(model.session().manifest().head);
  words.quant_scale = carried.quant_scale;
  words.zero_point = carried.zero_point;
  return open_head(model, words, {});
}

std::vector<Tensor> values_of(const NamedTensors& outputs, const Head& head) {
  std::vector<Tensor> values;
  values.reserve(outputs.size());
  for (const NamedTensor& output : outputs)
    values.push_back(as_floats(dequantized(output.tensor, head.options(), values.size())));
  return values;
}

void keep_answer(const Answer& answer, Case& each) {
  if (const auto* classes = std::get_if<Classes>(&answer)) {
    for (const ClassScore& one : classes->items) each.findings.push_back({one.index, one.score});
  } else if (const auto* found = std::get_if<Detections>(&answer)) {
    for (const Detection& one : found->items) {
      const auto& [x1, y1, x2, y2] = one.box;
      const std::array<double, 4> corners{x1, y1, x2, y2};
      Finding& kept = each.findings.emplace_back(Finding{one.index, one.score});
      std::transform(corners.begin(), corners.end(), kept.corners.begin(),
                     [](double corner) { return static_cast<float>(corner); });
      kept.angle = static_cast<float>(one.angle.value_or(0));
      if (!one.keypoints.empty())
        kept.points = {narrowed(one.keypoints.front()), narrowed(one.keypoints.back())};
    }
  } else if (const auto* mask = std::get_if<Mask>(&answer)) {
    keep_mask(*mask, each);
  }
}

Answer kept_answer(const Case& each, HeadKind kind) {
  if (kind == HeadKind::kRaw) return NamedTensors();
  if (kind == HeadKind::kMask) {
    Mask mask{Tensor(DType::kUint8, {1, static_cast<std::int64_t>(each.mask.size())}), {}};
    std::copy(each.mask.begin(), each.mask.end(), static_cast<char*>(mask.classes.data()));
    return mask;
  }
  Classes classes;
  Detections found;
  found.frame_size = each.size;
  for (const auto& [index, score, corners, angle, points] : each.findings) {
    classes.items.push_back({index, score});
    found.items.push_back({{corners[0], corners[1], corners[2], corners[3]}, score, index});
    if (angle != 0) found.items.back().angle = angle;
    for (const auto& [x, y, seen] : points) found.items.back().keypoints.push_back({x, y, seen});
  }
  return kind == HeadKind::kTopk ? Answer(classes) : Answer(found);
}

}  // namespace edgert::self_test
