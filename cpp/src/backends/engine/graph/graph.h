// An ONNX model as its file has it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "edgert/tensor.h"

namespace edgert::engine {

inline constexpr std::size_t kMostAxes = 8;
inline constexpr std::int64_t kMostElements = 1 << 28;  // Of one tensor.

struct Attribute {
  // The numbers are onnx.proto's.
  enum Type { kFloat = 1, kInt = 2, kText = 3, kTensor = 4, kFloats = 6, kInts = 7 };

  std::string name;
  std::uint64_t type = 0;
  std::vector<float> floats;       // One for kFloat.
  std::vector<std::int64_t> ints;  // One for kInt. For kTensor, its place in Graph::tensors.
  std::string text;
};

struct Node {
  std::string name;
  std::string domain;  // Empty for ONNX's own.
  std::string operation;
  std::vector<std::string> inputs;  // An empty name leaves an optional one out.
  std::vector<std::string> outputs;
  std::vector<Attribute> attributes;

  // "node 'stem/conv' (Conv)"
  std::string describe() const;
};

struct Port {
  TensorInfo info;
  bool has_rank = false;
  bool is_float32 = false;
};

struct Graph {
  std::int64_t opset = 0;
  std::vector<Node> nodes;
  // Of a type that the engine cannot read, only the shape (0) and the type uint8.
  std::vector<Tensor> tensors;
  std::vector<std::pair<std::string, std::size_t>> initializers;  // With places in `tensors`.
  std::vector<Port> inputs;                                       // No initializer is among them.
  std::vector<Port> outputs;
  std::map<std::string, std::string> metadata;
};

// Throws Refusal. `check` sees the graph before any weights are read, and may refuse it too.
Graph read_graph(const std::filesystem::path& path, void (*check)(const Graph&));

// Refuses a shape with a negative side, or with too many axes or elements.
std::int64_t count_of(const Shape& shape);

}  // namespace edgert::engine
