// A network, for one shape of its inputs, as layers over buffers.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "backends/engine/layers/memory.h"

namespace edgert::engine {

struct Span {
  int first;
  int last;  // One past.
};

// How a window moves along one axis.
struct Axis {
  int in = 1;
  int out = 1;
  int size = 1;
  int stride = 1;
  int dilation = 1;
  int before = 0;  // Padding. What is negative is skipped.

  int extent() const { return (size - 1) * dilation + 1; }
  int start(int position) const { return position * stride - before; }
  // The taps of that window that lie inside the input.
  Span taps(int position) const;
  // The positions whose windows lie wholly inside it.
  Span inside() const;
  bool is_identity() const { return size == 1 && stride == 1 && before == 0 && in == out; }
};

struct Read {
  int buffer;
  // The rows of that map that an output row needs. Neither end ever moves up as the row moves down.
  // If null, the layer needs all of the buffer.
  std::function<Span(int row)> rows;
};

Read read_same_rows(int buffer);
Read read_window(int buffer, const Axis& vertical);

struct Preparation {
  const Kernels& kernels;
  const std::vector<Buffer>& buffers;
  // Returns equal weights that another plan holds, or else these.
  std::function<Tensor(const Tensor&)> share;
  std::int64_t scratch = 0;  // The most floats that a layer has asked for.
};

// Multiply-adds and elements, by how well the engine does them.
struct Work {
  double light = 0;    // In 1x1, depthwise and narrow convolutions.
  double heavy = 0;    // In dense windows over many channels, where every engine is near the peak.
  double grouped = 0;  // In dense windows over a part of a map, one group at a time.
  double matrix = 0;   // In fully connected layers.
  double moved = 0;    // Elements that are copied or combined outside maps.
};

class Layer {
 public:
  Layer() = default;
  Layer(const Layer&) = delete;
  Layer& operator=(const Layer&) = delete;
  virtual ~Layer() = default;

  virtual std::vector<Read> reads() const = 0;
  // Whether it can write its map a few rows at a time. If not, run() does all in one call.
  virtual bool by_rows() const { return true; }
  virtual std::int64_t weight_count() const { return 0; }
  virtual void count(const Buffer& /*out*/, Work& /*work*/) const {}
  // Packs its weights. Called once, after the passes.
  virtual void prepare(Preparation& /*preparation*/) {}
  // Allocates nothing, and any number of threads may call it.
  virtual void run(const Memory& memory, Span rows) const = 0;

  int output = 0;  // A buffer, which no other layer writes.
};

struct Network {
  const Kernels* kernels = nullptr;
  std::vector<Buffer> buffers;
  std::vector<std::unique_ptr<Layer>> layers;  // Each comes after those that it reads.
  std::vector<Shape> output_shapes;
};

}  // namespace edgert::engine
