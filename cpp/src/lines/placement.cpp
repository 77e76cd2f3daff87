// What runs a session's nodes, and where.
#include "base/text.h"
#include "lines/figures.h"

namespace edgert::lines {
namespace {

constexpr const char* kUnknownPlacement =
    "unknown: ONNX Runtime before 1.24 cannot tell, but --strict keeps nodes off the CPU";

// Where the CPU shares the graph, its operators are named.
std::string node_count(const std::string& device, const NamedFields& operators, bool is_shared) {
  std::int64_t nodes = 0;
  for (const Field& each : operators) nodes += static_cast<std::int64_t>(number_of(each.value));
  std::string text = concat(nodes, " node(s) on ", device);
  if (device != "cpu" || !is_shared) return text;
  return concat(text, ": ", join(operators, ", ", [](const Field& each) {
                  return concat(text_of(each.value), " ", each.name);
                }));
}

}  // namespace

NamedFields placement_fields(const Session& session) {
  std::optional<NamedFields> placement;
  if (session.placement()) {
    placement.emplace();
    for (const auto& [device, operators] : *session.placement()) {
      NamedFields counts;
      for (const auto& [name, count] : operators) counts.push_back({name, count});
      placement->push_back({device, std::move(counts)});
    }
  }
  const std::string reason = session.engine_reason();
  return {{"device", session.device()},
          {"emulated", session.emulated()},
          {"engine", session.engine()},
          {"engine_reason", reason.empty() ? FieldValue() : reason},
          {"placement", placement}};
}

Rows placement_rows(const NamedFields& fields) {
  const std::string engine = text_at(fields, "engine");
  const std::string device = text_at(fields, "device");
  const bool is_compiled =
      engine != name_of(Engine::kEdgert) && engine != name_of(Engine::kOnnxRuntime);
  Rows rows;
  if (!is_compiled) {
    const auto* reason = std::get_if<std::string>(&at(fields, "engine_reason").held);
    rows.push_back({"engine", reason != nullptr ? concat(engine, " (", *reason, ")") : engine});
  }
  if (const auto* placement = std::get_if<NamedFields>(&at(fields, "placement").held)) {
    for (const auto& [name, operators] : *placement)
      rows.push_back({"placement", node_count(name, group_of(operators), placement->size() > 1)});
  } else {
    const bool is_whole = is_compiled || split(device, ':')[0] == "cpu";
    rows.push_back({"placement", is_whole ? "all on " + device : kUnknownPlacement});
  }
  return rows;
}

}  // namespace edgert::lines
