#include "backends/ort/placement.h"

#include <map>

#include "backends/ort/providers.h"
#include "base/text.h"

namespace edgert::ort {

std::optional<PlacedNodes> read_placement(const Runtime& ort, const OrtSession* session) {
  if (ort.api < kPlacementApi) return std::nullopt;
  const OrtEpAssignedSubgraph* const* parts = nullptr;
  std::size_t part_count = 0;
  if (OrtStatus* status = ort.Session_GetEpGraphAssignmentInfo(session, &parts, &part_count)) {
    ort.take(status);  // A minimal build records nothing.
    return std::nullopt;
  }
  PlacedNodes placed;
  for (std::size_t i = 0; i < part_count; ++i) {
    const char* provider = nullptr;
    ort.check(ort.EpAssignedSubgraph_GetEpName(parts[i], &provider));
    const OrtEpAssignedNode* const* nodes = nullptr;
    std::size_t node_count = 0;
    ort.check(ort.EpAssignedSubgraph_GetNodes(parts[i], &nodes, &node_count));
    for (std::size_t j = 0; j < node_count; ++j) {
      const char* operation = nullptr;
      const char* name = nullptr;
      ort.check(ort.EpAssignedNode_GetOperatorType(nodes[j], &operation));
      ort.check(ort.EpAssignedNode_GetName(nodes[j], &name));
      placed.push_back({device_of(provider), operation, name});
    }
  }
  return placed;
}

NodePlacement count_nodes(const PlacedNodes& nodes) {
  NodePlacement counts;
  for (const PlacedNode& node : nodes) ++counts[node.device][node.operation];
  return counts;
}

std::string describe_cpu_share(const PlacedNodes& nodes) {
  constexpr std::size_t kMostNames = 3;
  std::map<std::string, std::vector<std::string>> names;
  std::size_t count = 0;
  for (const PlacedNode& node : nodes) {
    if (node.device != "cpu") continue;
    ++count;
    std::vector<std::string>& listed = names[node.operation];
    if (!node.name.empty() && listed.size() <= kMostNames)
      listed.push_back(listed.size() < kMostNames ? in_quotes(node.name) : "...");
  }
  if (count == 0) return "";
  const auto describe = [](const auto& entry) {
    const std::string listed = join(entry.second, ", ", [](const auto& name) { return name; });
    return listed.empty() ? entry.first : concat(entry.first, " (", listed, ")");
  };
  return concat(count, " of ", nodes.size(), " nodes to the CPU: ", join(names, ", ", describe));
}

}  // namespace edgert::ort
