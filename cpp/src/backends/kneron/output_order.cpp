#include "backends/kneron/output_order.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "base/text.h"
#include "edgert/error.h"

namespace edgert::kneron {
namespace {

// For all chips but the KL730, PLUS reads one item, with one scale, and takes a layout that it
// does not know for 8-bit rows. None of that gives an error.
void check_planar(const Node& node) {
  if (node.layout <= DataLayout::k8W1C16B && node.shape[0] == 1 && node.factors.size() < 2) return;
  throw ModelError(concat("it is ", to_string(node.shape), " in NPU layout ",
                          static_cast<std::uint32_t>(node.layout), " with ", node.factors.size(),
                          " scale(s), which PLUS would decode wrongly for this chip; compile it "
                          "with a batch of 1 and 8-bit outputs"));
}

void check_strided(const Library& plus, const Node& node) {
  const auto ahead = static_cast<std::ptrdiff_t>(std::min(node.quantized_axis, node.shape.size()));
  const bool inner_scales = node.factors.size() > 1 &&
                            !squeezed({node.shape.begin(), node.shape.begin() + ahead}).empty();
  if (!plus.is_before(3, 2) || (!inner_scales && node.layout != DataLayout::kRawFloat)) return;
  throw ModelError(concat("it ",
                          inner_scales ? "has several scales along an inner axis" : "is float",
                          ", which ", plus.describe(), " cannot decode; upgrade to PLUS 3.2"));
}

}  // namespace

OutputOrder::OutputOrder(const Library& plus, const Node& node, Shape wanted)
    : plus_(plus), shape_(std::move(wanted)), sides_(squeezed(shape_)) {
  if (node.layout == DataLayout::kUnknown) {
    throw ModelError(concat("it is in NPU layout 0, which means that ", plus.describe(),
                            " does not know how to decode it; upgrade PLUS, or compile it with "
                            "8-bit outputs"));
  }
  node.strides.empty() ? check_planar(node) : check_strided(plus, node);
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
