// The skeleton of an ONNX file's graph: how its nodes are joined, without their weights.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

namespace edgert::skeleton {

struct Node {
  std::string operation;
  std::string domain;
  std::vector<std::string> inputs;  // An optional one that is left out is "".
  std::vector<std::string> outputs;
};

struct Graph {
  std::vector<Node> nodes;  // In the file's order, without the Constant ones.
  std::vector<std::string> outputs;
  // Each has its value if that is one float32, or one integer of 8 or 16 bits.
  std::unordered_map<std::string, std::optional<float>> constants;
};

// Stops at the first damaged field.
Graph read_graph(const std::filesystem::path& path);

}  // namespace edgert::skeleton
