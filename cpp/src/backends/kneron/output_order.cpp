#include "backends/kneron/output_order.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "edgert/error.h"
#include "text.h"

namespace edgert::kneron {
namespace {

void check_dequantization(const Library& plus, const Node& node) {
  if (node.factors.size() < 2 || !plus.is_before(3, 2)) return;
  const auto ahead = static_cast<std::ptrdiff_t>(std::min(node.quantized_axis, node.shape.size()));
  if (squeezed({node.shape.begin(), node.shape.begin() + ahead}).empty()) return;
  throw ModelError(concat("it has a scale for each index of axis ", node.quantized_axis, ", which ",
                          plus.describe(), " applies wrongly; upgrade to PLUS 3.2"));
}

}  // namespace

OutputOrder::OutputOrder(const Library& plus, const Node& node, Shape wanted)
    : plus_(plus), shape_(std::move(wanted)), sides_(squeezed(shape_)) {
  check_dequantization(plus, node);
  const Shape given = squeezed(node.shape);
  const bool same_sides =
      std::is_permutation(given.begin(), given.end(), sides_.begin(), sides_.end());
  if (!node.permuted && (given == sides_ || !same_sides)) return;
  // The sizes tell which axis is which, unless two are equal.
  if (!same_sides || std::set(given.begin(), given.end()).size() != given.size()) {
    throw ModelError(concat("the NPU gives it as ", to_string(node.shape),
                            ", and there is no telling "
                            "how that becomes ",
                            to_string(shape_),
                            "; cut the last Transpose off the model, and compile it again"));
  }
  if (given == sides_) return;
  for (const std::int64_t side : sides_) {
    strides_.push_back(std::accumulate(std::find(given.begin(), given.end(), side) + 1, given.end(),
                                       std::int64_t{1}, std::multiplies<>()));
  }
}

Tensor OutputOrder::retrieve(std::uint32_t index, std::uint8_t* raw) const {
  Tensor given(DType::kFloat32, shape_);
  const float* from = given.floats();
  const std::string fault = plus_.retrieve(index, raw, given.floats(), given.size());
  if (!fault.empty()) throw ModelError(concat(fault, " (output ", index, ")"));
  if (strides_.empty()) return given;
  Tensor ordered(DType::kFloat32, shape_);
  float* to = ordered.floats();
  Shape position(sides_.size());
  for (std::size_t i = 0; i < ordered.size(); ++i) {
    to[i] = from[std::inner_product(position.begin(), position.end(), strides_.begin(),
                                    std::int64_t{0})];
    for (std::size_t axis = sides_.size(); axis-- > 0;) {
      if (++position[axis] < sides_[axis]) break;
      position[axis] = 0;
    }
  }
  return ordered;
}

}  // namespace edgert::kneron
