#include "backends/kneron/input_layout.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "edgert/error.h"

namespace edgert::kneron {
namespace {

using preprocess::Word;

[[noreturn]] void refuse_layout(const Node& node) {
  throw ModelError(concat("its NPU layout is number ", static_cast<std::uint32_t>(node.layout),
                          ", whose arithmetic Kneron has not published for this chip"));
}

std::int64_t blocks_for(std::int64_t count, std::int64_t block) {
  return (count + block - 1) / block;
}

template <typename Offset>
Shape tabulate(std::int64_t count, const Offset& offset) {
  Shape table(count);
  for (std::int64_t i = 0; i < count; ++i) table[i] = offset(i);
  return table;
}

Shape multiples(std::int64_t count, std::int64_t stride) {
  return tabulate(count, [&](std::int64_t i) { return i * stride; });
}

Word word_of(const Node& node) {
  switch (node.layout) {
    case DataLayout::k4W4C8B:
    case DataLayout::k1W16C8B:
    case DataLayout::k16W1C8B:
    case DataLayout::kRaw8B:
    case DataLayout::k1W16C8BCompact:
      return Word::kInt8;
    case DataLayout::k8W1C16B:
    case DataLayout::kRaw16B:
      return Word::kInt16;
    case DataLayout::k4W4C8BHighLow:
    case DataLayout::k1W16C8BHighLow:
    case DataLayout::k16W1C8BHighLow:
    case DataLayout::k1W16C8BHighLowCompact:
      return Word::kHighLow;
    default:
      refuse_layout(node);
  }
}

void check_factors(const Node& node) {
  const auto count = static_cast<std::int64_t>(node.factors.size());
  const std::size_t axis = node.quantized_axis;
  const auto usable = [](double factor) { return std::isnormal(static_cast<float>(factor)); };
  if ((count == 1 || (axis < node.shape.size() && node.shape[axis] == count)) &&
      std::all_of(node.factors.begin(), node.factors.end(), usable))
    return;
  throw ModelError(concat("its ", count, " scales cannot quantize ", to_string(node.shape)));
}

}  // namespace

InputLayout::InputLayout(const Node& node, const Chip& chip)
    : word_(word_of(node)), factors_(node.factors), factor_axis_(node.quantized_axis) {
  check_factors(node);
  const std::int64_t count = node.strides.empty() ? place_blocks(node, chip) : place_strides(node);
  std::int64_t last = 0;
  for (const Shape& axis : offsets_) last += *std::max_element(axis.begin(), axis.end());
  if (last >= count)
    throw ModelError(concat("its strides, ", to_string(node.strides), ", overlap"));
  if (word_ == Word::kHighLow) {
    bytes_ = blocks_for(count, 16) * 32;
  } else {
    bytes_ = word_ == Word::kInt8 ? count : 2 * count;
  }
}

// Channels come in groups, each pixel of a group together, and rows are padded.
std::int64_t InputLayout::place_blocks(const Node& node, const Chip& chip) {
  const bool is_kl520 = &chip == &kKl520;
  if (node.layout > DataLayout::k16W1C8B) refuse_layout(node);
  if (node.shape.size() != 4 || node.shape[0] != 1)
    throw ModelError(concat("its NPU shape is ", to_string(node.shape), ", not (1, C, H, W)"));
  std::int64_t group = 4;
  if (node.layout != DataLayout::k4W4C8B) group = node.layout == DataLayout::k1W16C8B ? 16 : 1;
  const std::int64_t alignment = is_kl520 && group == 4 ? 16 : 16 / group;
  const std::int64_t height = node.shape[2];
  const std::int64_t groups = blocks_for(node.shape[1], group);
  const std::int64_t row = blocks_for(node.shape[3], alignment) * alignment * group;
  const std::int64_t group_stride = is_kl520 ? row : height * row;
  offsets_ = {
      {0},
      tabulate(node.shape[1], [&](std::int64_t c) { return c / group * group_stride + c % group; }),
      multiples(height, is_kl520 ? groups * row : row),
      multiples(node.shape[3], group)};
  return groups * height * row;
}

std::int64_t InputLayout::place_strides(const Node& node) {
  const Shape& shape = node.shape;
  const Shape& strides = node.strides;
  const bool grouped =
      node.layout == DataLayout::k1W16C8B || node.layout == DataLayout::k1W16C8BHighLow;
  std::optional<std::size_t> channels;
  std::int64_t span = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    offsets_.push_back(multiples(shape[axis], strides[axis]));
    if (grouped && strides[axis] == 1 && (!channels || shape[*channels] == 1)) {
      channels = axis;
    } else {
      span = std::max(span, shape[axis] * strides[axis]);
    }
  }
  if (!channels) return span;
  span = std::max<std::int64_t>(span, 16);
  offsets_[*channels] =
      tabulate(shape[*channels], [&](std::int64_t c) { return c / 16 * span + c % 16; });
  return blocks_for(shape[*channels], 16) * span;
}

void InputLayout::pack(const float* values, void* buffer) const {
  pack_axis(0, 0, static_cast<float>(factors_[0]), values, buffer);
}

// Returns the first value that is left.
const float* InputLayout::pack_axis(std::size_t axis, std::int64_t start, float factor,
                                    const float* values, void* buffer) const {
  const Shape& offsets = offsets_[axis];
  const bool has_factors = factors_.size() > 1 && axis == factor_axis_;
  const bool is_last = axis + 1 == offsets_.size();
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    if (has_factors) factor = static_cast<float>(factors_[i]);
    if (is_last) {
      preprocess::store_word(word_, *values++ * factor, start + offsets[i], buffer);
    } else {
      values = pack_axis(axis + 1, start + offsets[i], factor, values, buffer);
    }
  }
  return values;
}

std::optional<preprocess::NpuLayout> InputLayout::for_pictures(const Preprocess& preprocess) const {
  const Shape shape = preprocess.shape();
  if (offsets_.size() != shape.size()) return std::nullopt;
  Shape strides;
  for (const Shape& offsets : offsets_) {
    const std::int64_t side = shape[strides.size()];
    if (offsets != multiples(side, strides.emplace_back(offsets.size() > 1 ? offsets[1] : 0)))
      return std::nullopt;
  }
  const bool planar = preprocess.recipe().layout != Layout::kNhwc;
  const std::size_t channels = planar ? 1 : 3;
  if (factors_.size() > 1 && factor_axis_ != channels) return std::nullopt;
  preprocess::NpuLayout layout{word_, strides[channels], strides[planar ? 2 : 1],
                               strides[planar ? 3 : 2]};
  for (std::size_t c = 0; c < layout.factor.size(); ++c)
    layout.factor[c] = factors_[c % factors_.size()];
  return layout;
}

}  // namespace edgert::kneron
