// What operators build a network with.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "backends/engine/graph/graph.h"
#include "backends/engine/graph/refusal.h"
#include "backends/engine/layers/layer.h"
#include "backends/engine/layers/view.h"

namespace edgert::engine {

struct ZeroPadding;

// A tensor of the graph. Only a constant can be empty, or of a type other than float32.
struct Value {
  Value(View of) : view(std::move(of)) {}

  const Shape& shape() const { return view.shape; }
  int rank() const { return view.rank(); }
  bool is_scattered() const { return !channels.empty(); }

  View view;  // Only its shape counts if the value is scattered.
  // For images whose channels lie in several places. Every axis between the first and the last two
  // counts as channels.
  std::vector<Channel> channels;
  std::shared_ptr<const ZeroPadding> padding;  // If that made it, so that a Conv can do it instead.
};

struct ZeroPadding {
  Value original;
  std::array<std::int64_t, 4> pads;  // Top, left, bottom, right.
};

// A layer that nothing reads is dropped later, so an operator may add one just in case.
class Builder {
 public:
  explicit Builder(const Kernels& kernels);

  // Refuses the model once planning has handled too many elements.
  void charge(std::int64_t elements);

  Value constant(const Tensor& tensor);
  Value constant(DType dtype, const Shape& shape, const std::vector<double>& numbers);
  Value scalar(float number) { return constant(DType::kFloat32, {}, {number}); }
  bool is_constant(const Value& value) const;
  DType dtype(const Value& value) const;
  // All of the buffer that a constant is a view of.
  const Tensor& storage(const Value& constant) const;
  // Each refuses what is not a constant.
  std::vector<double> numbers(const Value& value);
  Shape integers(const Value& value);

  // New buffers. A map's shape is (images, channels, height, width).
  View new_buffer(const Shape& shape, Buffer::Home home = Buffer::Home::kArena,
                  std::int64_t port = 0);
  View new_buffer_in_order(const Shape& shape, const Shape& memory_order);
  View new_map(const Shape& shape);
  // Returns `output`, which is all of a new buffer.
  Value add(std::unique_ptr<Layer> layer, const View& output);

  std::vector<Channel> channels_of(const Value& image);
  Value from_channels(const Shape& shape, std::vector<Channel> channels);
  Channel zeros() const { return {zero_, 0, 0, 0, 0}; }
  // Whether the channel is in a map that has the images, height and width of `shape`.
  bool is_in_map(const Channel& channel, const Shape& shape) const;
  // Whether any of it is in a map, of whatever shape.
  bool touches_map(const Value& value) const;
  std::optional<Map> find_map(const Value& value) const;

  // Each copies the value if it must.
  Map to_map(const Value& image);
  View to_view(const Value& value);
  View to_dense(const Value& value);
  Value reshaped(const Value& value, const Shape& shape);

  const Buffer& buffer(int number) const { return network.buffers[number]; }

  // The latest few 1x1 convolutions that leave lanes of their one vector unused.
  struct NarrowConv {
    std::vector<Channel> inputs;
    Value weights;
    std::size_t layer;
    View output;
  };

  Network network;
  std::vector<NarrowConv> narrow_convs;

 private:
  struct Packed {
    std::vector<Channel> channels;
    View map;
  };

  int add_buffer(Buffer buffer);
  View packed(const Value& image);

  std::int64_t charged_ = 0;
  int zero_ = 0;
  std::vector<Packed> packed_;  // The latest few, so that two readers share one copy.
};

}  // namespace edgert::engine
