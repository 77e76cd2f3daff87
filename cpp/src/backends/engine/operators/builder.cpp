#include "backends/engine/operators/builder.h"

#include <algorithm>
#include <utility>

#include "backends/engine/layers/tensors.h"

namespace edgert::engine {
namespace {

// An image's shape with all of its channel axes as one.
Shape with_one_channel_axis(const Shape& shape) {
  return {shape[0], count_of({shape.begin() + 1, shape.end() - 2}), shape.end()[-2], shape.back()};
}

Channel first_channel(const View& view) {
  return {view.buffer, view.offset, view.steps[0], view.steps.end()[-2], view.steps.back()};
}

}  // namespace

Builder::Builder(const Kernels& kernels) {
  network.kernels = &kernels;
  zero_ = scalar(0).view.buffer;
}

void Builder::charge(std::int64_t elements) {
  charged_ += elements;
  require_shape(charged_ <= kMostElements, "the plan would hold more than 2^28 numbers");
}

int Builder::add_buffer(Buffer buffer) {
  constexpr int kOverhead = 1024;  // Of a buffer and its layer.
  charge(kOverhead);
  network.buffers.push_back(std::move(buffer));
  return static_cast<int>(network.buffers.size()) - 1;
}

View Builder::new_buffer(const Shape& shape, Buffer::Home home, std::int64_t port) {
  Buffer made;
  made.home = home;
  made.size = count_of(shape);
  made.place = port;
  require_shape(made.size > 0 || home == Buffer::Home::kConstant, "a tensor is empty");
  return dense_view(add_buffer(made), shape);
}

View Builder::new_buffer_in_order(const Shape& shape, const Shape& memory_order) {
  const Shape stored = dense_view(0, shape).permuted(memory_order).shape;
  return new_buffer(stored).permuted(inverse_order(memory_order));
}

View Builder::new_map(const Shape& shape) {
  const int lanes = network.kernels->lanes;
  const std::int64_t pitch = (shape[1] + lanes - 1) / lanes * lanes;
  const View view = new_buffer({shape[0], shape[2], shape[3], pitch});
  Buffer& map = network.buffers.back();
  map.images = static_cast<int>(shape[0]);
  map.channels = static_cast<int>(shape[1]);
  map.height = static_cast<int>(shape[2]);
  map.width = static_cast<int>(shape[3]);
  map.pitch = static_cast<int>(pitch);
  map.kept_rows = map.rows();
  charge(8 * (pitch + map.rows()));
  return view.sliced(3, 0, shape[1]).permuted({0, 3, 1, 2});
}

Value Builder::add(std::unique_ptr<Layer> layer, const View& output) {
  const Buffer& out = buffer(output.buffer);
  if (out.pitch != 0) charge(layer->weight_count() / out.channels * out.pitch);
  layer->output = output.buffer;
  network.layers.push_back(std::move(layer));
  return output;
}

std::vector<Channel> Builder::channels_of(const Value& image) {
  constexpr int kCost = sizeof(Channel) / sizeof(float);
  charge(kCost * with_one_channel_axis(image.shape())[1]);
  if (image.is_scattered()) return image.channels;
  const int rank = image.rank();
  const View pixel = image.view.sliced(0, 0, 1).sliced(rank - 2, 0, 1).sliced(rank - 1, 0, 1);
  std::vector<Channel> channels;
  for (const std::int64_t offset : pixel.offsets())
    channels.emplace_back(first_channel(image.view)).offset = offset;
  return channels;
}

Value Builder::from_channels(const Shape& shape, std::vector<Channel> channels) {
  require_shape(count_of(shape) > 0, "a tensor is empty");
  const Channel first = channels[0];
  bool adjacent = shape.size() == 4 && first.buffer != zero_;
  for (std::size_t i = 1; adjacent && i < channels.size(); ++i)
    adjacent = first.precedes(channels[i], static_cast<std::int64_t>(i));
  if (adjacent)
    return View{first.buffer,
                first.offset,
                shape,
                {first.image_step, 1, first.row_step, first.column_step}};
  Value scattered = dense_view(-1, shape);
  scattered.channels = std::move(channels);
  return scattered;
}

bool Builder::is_in_map(const Channel& channel, const Shape& shape) const {
  const Buffer& map = buffer(channel.buffer);
  const std::int64_t row = std::int64_t{map.width} * map.pitch;
  return channel.offset < map.channels && map.images == shape[0] && map.height == shape[2] &&
         map.width == shape[3] && (map.images == 1 || channel.image_step == map.height * row) &&
         (map.height == 1 || channel.row_step == row) &&
         (map.width == 1 || channel.column_step == map.pitch);
}

bool Builder::touches_map(const Value& value) const {
  if (!value.is_scattered()) return buffer(value.view.buffer).pitch != 0;
  return std::any_of(value.channels.begin(), value.channels.end(),
                     [&](const Channel& channel) { return buffer(channel.buffer).pitch != 0; });
}

std::optional<Map> Builder::find_map(const Value& value) const {
  const View& view = value.view;
  if (value.is_scattered() || value.rank() != 4 || !is_in_map(first_channel(view), view.shape) ||
      (view.shape[1] > 1 && view.steps[1] != 1) ||
      view.offset + view.shape[1] > buffer(view.buffer).channels)
    return std::nullopt;
  return Map{view.buffer, static_cast<int>(view.offset), static_cast<int>(view.shape[1])};
}

View Builder::packed(const Value& image) {
  constexpr std::size_t kRemembered = 16;
  const Shape shape = with_one_channel_axis(image.shape());
  std::vector<Channel> channels = channels_of(image);
  for (const Packed& earlier : packed_) {
    const auto same = [](const Channel& a, const Channel& b) { return a.precedes(b, 0); };
    if (earlier.map.shape == shape &&
        std::equal(channels.begin(), channels.end(), earlier.channels.begin(), same))
      return earlier.map;
  }
  const bool in_maps = std::all_of(channels.begin(), channels.end(), [&](const Channel& channel) {
    return is_in_map(channel, shape);
  });
  const auto from = in_maps ? Packing::From::kMaps : Packing::From::kAnywhere;
  View map = add(std::make_unique<Packing>(channels, from), new_map(shape)).view;
  if (packed_.size() == kRemembered) packed_.erase(packed_.begin());
  packed_.push_back({std::move(channels), map});
  return map;
}

Map Builder::to_map(const Value& image) {
  require(image.rank() == 4, "only two-dimensional images are supported");
  if (const std::optional<Map> map = find_map(image)) return *map;
  return {packed(image).buffer, 0, static_cast<int>(image.shape()[1])};
}

View Builder::to_view(const Value& value) {
  return value.is_scattered() ? packed(value).reshaped(value.shape()).value() : value.view;
}

View Builder::to_dense(const Value& value) {
  View from = to_view(value);
  if (from.is_dense()) return from;
  if (is_constant(value)) return constant(dtype(value), from.shape, numbers(value)).view;
  const View to = new_buffer(from.shape);
  auto copy = std::make_unique<Copy>();
  copy->add(from, to);
  return add(std::move(copy), to).view;
}

Value Builder::reshaped(const Value& value, const Shape& shape) {
  require_shape(count_of(shape) == count_of(value.shape()),
                "the new shape has another number of elements");
  const std::optional<View> free = value.is_scattered() ? std::nullopt : value.view.reshaped(shape);
  if (free) return *free;
  if (value.rank() >= 4 && shape.size() >= 4 && touches_map(value) &&
      with_one_channel_axis(shape) == with_one_channel_axis(value.shape()))
    return from_channels(shape, channels_of(value));
  const View view = to_view(value);
  if (const std::optional<View> gathered = view.reshaped(shape)) return *gathered;
  return to_dense(view).reshaped(shape).value();
}

}  // namespace edgert::engine
