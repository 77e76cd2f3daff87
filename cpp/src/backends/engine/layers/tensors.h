// Layers over tensors of any shape and layout: the ways into and out of maps, and decoding tails.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "backends/engine/layers/layer.h"
#include "backends/engine/layers/view.h"

namespace edgert::engine {

// Makes a map of channels that lie anywhere.
class Packing final : public Layer {
 public:
  // kMaps: all of them are in maps of the output's size.
  enum class From { kMaps, kAnywhere };

  Packing(const std::vector<Channel>& channels, From from);

  std::vector<Read> reads() const override;
  void count(const Buffer& out, Work& work) const override;
  void run(const Memory& memory, Span rows) const override;

 private:
  // Channels that are evenly spaced, both where they are and in the output.
  struct Run {
    Channel first;
    std::int64_t step;
    int to;
    int to_step;
    int count;
  };

  const From from_;
  std::vector<Run> runs_;
};

// Writes a map as the planes of an output. That buffer has the map's sides, but no pitch.
class Unpacking final : public Layer {
 public:
  explicit Unpacking(const Map& input) : input_(input) {}

  std::vector<Read> reads() const override { return {read_same_rows(input_.buffer)}; }
  void count(const Buffer& out, Work& work) const override;
  void run(const Memory& memory, Span rows) const override;

 private:
  const Map input_;
};

// A walk over views of one shape, in as few grids as may be. The first view is the one written.
class Walk {
 public:
  explicit Walk(const std::vector<View>& views);

  using Grids = std::array<Grid, 3>;
  // Calls visit(grids, rows, columns).
  template <typename Visit>
  void run(const Memory& memory, const Visit& visit) const;

  const std::vector<int>& buffers() const { return buffers_; }
  double elements() const;

 private:
  struct Loop {
    std::int64_t count = 1;
    std::array<std::int64_t, 3> steps{};
  };

  std::vector<int> buffers_;
  std::array<std::int64_t, 3> offsets_{};
  std::vector<Loop> outer_;
  Loop rows_;
  Loop columns_;
};

class Copy final : public Layer {
 public:
  // `to` is a part of the output.
  void add(const View& from, const View& to) { walks_.emplace_back(std::vector{to, from}); }

  std::vector<Read> reads() const override;
  bool by_rows() const override { return false; }
  void count(const Buffer& out, Work& work) const override;
  void run(const Memory& memory, Span rows) const override;

 private:
  std::vector<Walk> walks_;
};

class TensorArithmetic final : public Layer {
 public:
  TensorArithmetic(Arithmetic how, const View& a, const View& b, const View& out)
      : how_(how), walk_({out, a, b}) {}

  std::vector<Read> reads() const override;
  bool by_rows() const override { return false; }
  void count(const Buffer& out, Work& work) const override;
  void run(const Memory& memory, Span rows) const override;

 private:
  const Arithmetic how_;
  const Walk walk_;
};

// Reads as many adjacent floats as its output has.
class TensorCurve final : public Layer {
 public:
  TensorCurve(const CurveSpec& spec, const View& input)
      : spec_(spec), input_(input.buffer), offset_(input.offset) {}

  std::vector<Read> reads() const override { return {{input_, nullptr}}; }
  bool by_rows() const override { return false; }
  void run(const Memory& memory, Span rows) const override;

 private:
  const CurveSpec spec_;
  const int input_;
  const std::int64_t offset_;
};

// Likewise, and takes each `length` of them together.
class Softmax final : public Layer {
 public:
  Softmax(const View& input, std::int64_t length)
      : input_(input.buffer), offset_(input.offset), length_(length) {}

  std::vector<Read> reads() const override { return {{input_, nullptr}}; }
  bool by_rows() const override { return false; }
  void count(const Buffer& out, Work& work) const override;
  void run(const Memory& memory, Span rows) const override;

 private:
  const int input_;
  const std::int64_t offset_;
  const std::int64_t length_;
};

}  // namespace edgert::engine
