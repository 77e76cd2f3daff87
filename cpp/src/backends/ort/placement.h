// Which device runs which node.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "backends/ort/runtime.h"
#include "edgert/backends.h"

namespace edgert::ort {

// The session configuration entry without which nothing is recorded.
inline constexpr const char* kRecordPlacement = "session.record_ep_graph_assignment_info";

struct PlacedNode {
  std::string device;
  std::string operation;
  std::string name;  // May be empty.
};

using PlacedNodes = std::vector<PlacedNode>;

// The nodes as they were when the graph was shared out. Unset if this release cannot tell.
std::optional<PlacedNodes> read_placement(const Runtime& ort, const OrtSession* session);

NodePlacement count_nodes(const PlacedNodes& nodes);

// "2 of 9 nodes to the CPU: Det ('det1', 'det2')". Empty if there are none.
std::string describe_cpu_share(const PlacedNodes& nodes);

}  // namespace edgert::ort
