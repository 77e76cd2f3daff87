// What a segmentation model's output holds, and on which axis.
#include <algorithm>
#include <array>
#include <cmath>
#include <memory>

#include "base/text.h"
#include "edgert/error.h"
#include "edgert/heads.h"
#include "heads/class_map.h"
#include "heads/labels.h"
#include "heads/reader.h"
#include "heads/values.h"

namespace edgert {
namespace {

// What a single channel holds.
enum class Channel { kUnknown, kNumbers, kProbabilities, kLogits };

// Whether a grid is the input at some stride, give or take the rounding of its sides.
bool has_shape_of(std::int64_t height, std::int64_t width, Size input) {
  if (height < 0 || width < 0) return height < 0 && width < 0;
  const double across = static_cast<double>(width) * input.height;
  const double down = static_cast<double>(height) * input.width;
  return input.width > 0 && std::abs(across - down) < std::max(input.width, input.height);
}

[[noreturn]] void refuse_mask(const Shape& shape) {
  throw InvalidInput(concat("mask: the output is ", to_string(shape),
                            ", but (1, classes, height, width) or (1, height, width, classes) with "
                            "at most 255 classes, or (1, height, width), is needed"));
}

// What one frame shows. Zeros and ones alone give the same classes however they are read.
Channel channel_shown(const Grid& grid) {
  const float* end = grid.values + grid.cells();
  if (std::any_of(grid.values, end, [](float value) { return !std::isfinite(value); }))
    refuse_nan("mask");
  const auto [lowest, highest] = std::minmax_element(grid.values, end);
  if (*lowest >= 0 && *highest <= kUnseen && std::all_of(grid.values, end, [](float v) {
        return v == static_cast<float>(static_cast<int>(v));
      }))
    return *highest > 1 ? Channel::kNumbers : Channel::kUnknown;
  return is_score(*lowest) && is_score(*highest) ? Channel::kProbabilities : Channel::kLogits;
}

class MaskReader {
 public:
  MaskReader(const ModelOutline& model, HeadOptions& options, Labels labels)
      : output_(chosen_output(model, options)),
        lacks_batch_(model.image.shape.size() < 4),
        labels_(std::move(labels)) {
    const Shape shape = batched(model.outputs[output_].shape);
    if (!shape.empty() && shape.size() != 3 && shape.size() != 4) refuse_mask(shape);
    if (shape.size() == 4) {
      const bool is_fixed = *std::min_element(shape.begin() + 1, shape.end()) >= 0;
      if (!options.layout) options.layout = layout_of(shape, model.image_size, labels_.size());
      if (is_fixed && !options.layout) refuse_both_layouts(shape);
      if (options.layout) check_channels(shape, Grid::of(nullptr, shape, *options.layout).channels);
    }
    const std::string_view last = last_operator(model, output_);
    if (!options.activation && (last == "Sigmoid" || last == "Softmax"))
      options.activation = Activation::kNone;
    if (options.activation) {
      const bool applied = options.activation == Activation::kNone;
      known_ = applied ? Channel::kProbabilities : Channel::kLogits;
    }
    if (options.layout) layout_.settle(1 + static_cast<int>(*options.layout));
  }

  Mask read(const std::vector<Tensor>& outputs, const Transform& transform) {
    const Tensor& output = outputs[output_];
    Shape shape = batched(output.shape());
    const bool is_flat = shape.size() == 3;
    if (is_flat) shape.insert(shape.begin() + 1, 1);
    if (shape.size() != 4 || shape[0] != 1 || output.size() == 0) refuse_mask(output.shape());
    const Layout layout = is_flat ? Layout::kNchw : settled_layout(shape, transform.tensor_size());
    const std::int64_t channels = Grid::of(nullptr, shape, layout).channels;
    check_channels(shape, channels);
    const bool is_scaled = known_ == Channel::kProbabilities && channels == 1 &&
                           (output.dtype() == DType::kUint8 || output.dtype() == DType::kInt8);
    const Tensor floats = is_scaled ? scaled_bytes(output) : as_floats(output);
    const Grid grid = Grid::of(floats.floats(), shape, layout);
    if (channels > 1) return {map_of_best(grid, transform), named(labels_)};
    const bool is_numbers = !is_scaled && !is_floating(output.dtype());
    const Channel channel = is_numbers ? Channel::kNumbers : settled_channel(grid);
    if (channel == Channel::kNumbers) return read_numbers(grid, transform);
    return {map_of_cut(grid, channel == Channel::kLogits ? 0 : 0.5F, transform), two_labels()};
  }

 private:
  [[noreturn]] static void refuse_both_layouts(const Shape& shape) {
    if (std::min(shape[1], shape[3]) > kUnseen) refuse_mask(shape);
    throw InvalidInput(concat("mask: the output is ", to_string(shape), ", which could have ",
                              shape[1], " classes or ", shape[3],
                              "; say which with layout=nchw or layout=nhwc"));
  }

  static Labels named(Labels labels) {
    int index = 0;
    for (std::string& label : labels) label = name_or_number(label, index++);
    return labels;
  }

  // A single name is that of what the model looks for.
  Labels two_labels() const {
    return labels_.size() == 1 ? Labels{"background", labels_[0]} : named(labels_);
  }

  // A model whose input has no batch axis may give (height, width) or three sides with classes.
  Shape batched(Shape shape) const {
    if (lacks_batch_ && (shape.size() == 2 || (shape.size() == 3 && shape[0] != 1)))
      shape.insert(shape.begin(), 1);
    return shape;
  }

  void check_channels(const Shape& shape, std::int64_t channels) const {
    if (channels > kUnseen) refuse_mask(shape);
    if (channels > 1) check_labels(labels_, channels);
  }

  Layout settled_layout(const Shape& shape, Size input) {
    const std::optional<Layout> shown = layout_of(shape, input, labels_.size());
    const int held = layout_.settle(shown ? 1 + static_cast<int>(*shown) : 0);
    if (held == 0) refuse_both_layouts(shape);
    return static_cast<Layout>(held - 1);
  }

  Channel settled_channel(const Grid& grid) {
    const Channel shown = channel_shown(grid);
    if (known_ != Channel::kUnknown) return known_;
    const Channel held = channel_.settle(shown);
    if (held == Channel::kUnknown) return Channel::kNumbers;
    if (held == shown || held == Channel::kLogits || shown == Channel::kUnknown) return held;
    throw InvalidInput(
        concat("mask: the first frame's output held ",
               held == Channel::kNumbers ? "class numbers" : "probabilities",
               ", but this one's does not; say activation=sigmoid in the head for logits, or "
               "activation=none for probabilities"));
  }

  Mask read_numbers(const Grid& grid, const Transform& transform) const {
    const auto [lowest, highest] = std::minmax_element(grid.values, grid.values + grid.cells());
    if (*lowest < 0 || *highest > kUnseen) {
      throw InvalidInput(concat("mask: class numbers run from ", *lowest, " to ", *highest,
                                ", but they must be 0 to 255"));
    }
    Mask mask{map_of_numbers(grid, transform), two_labels()};
    if (!labels_.empty() && *highest >= static_cast<float>(mask.labels.size())) {
      for (const ClassShare& each : mask.shares()) {
        if (each.index >= static_cast<int>(mask.labels.size())) label_of(each.index, labels_);
      }
    }
    return mask;
  }

  std::size_t output_;
  bool lacks_batch_;
  Labels labels_;
  Channel known_ = Channel::kUnknown;
  Settled<Channel> channel_;
  Settled<int> layout_;  // 1 more than the Layout.
};

}  // namespace

std::optional<Layout> layout_of(const Shape& shape, Size input, std::size_t channels) {
  const std::int64_t first = shape[1];
  const std::int64_t last = shape[3];
  const std::int64_t middle = shape[2];
  const auto expected = static_cast<std::int64_t>(channels);
  const auto is_few = [](std::int64_t side) { return side > 0 && side <= kUnseen; };
  // Each pair says whether the channels may be first, and whether last. The surest signs lead.
  const std::array<std::pair<bool, bool>, 4> signs{{
      {has_shape_of(middle, last, input), has_shape_of(first, middle, input)},
      {first == expected, last == expected},
      {is_few(first) && last > kUnseen, is_few(last) && first > kUnseen},
      {first > 0 && first < std::min(middle, last), last > 0 && last < std::min(first, middle)},
  }};
  for (const auto& [is_first, is_last] : signs) {
    if (is_first != is_last) return is_first ? Layout::kNchw : Layout::kNhwc;
  }
  return std::nullopt;
}

Reader open_mask(const ModelOutline& model, HeadOptions& options, const Labels& labels) {
  return [reader = std::make_shared<MaskReader>(model, options, labels)](
             const std::vector<Tensor>& outputs, const Transform& transform) {
    return reader->read(outputs, transform);
  };
}

Tensor mask(const Tensor& output, const Transform& transform, std::optional<Layout> layout) {
  HeadOptions options;
  options.layout = layout;
  if (!layout && output.shape().size() == 4)
    options.layout = layout_of(output.shape(), transform.tensor_size(), 0).value_or(Layout::kNchw);
  MaskReader reader(outline_of(output, transform.tensor_size()), options, {});
  return reader.read({output}, transform).classes;
}

}  // namespace edgert
