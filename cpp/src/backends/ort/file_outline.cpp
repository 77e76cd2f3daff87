#include "backends/ort/file_outline.h"

#include <cstdint>
#include <utility>

#include "base/protobuf.h"

namespace edgert::ort {
namespace {

// Field numbers in onnx.proto.
constexpr std::uint64_t kModelGraph = 7;
constexpr std::uint64_t kModelMetadata = 14;
constexpr std::uint64_t kGraphNode = 1;
constexpr std::uint64_t kGraphInitializer = 5;
constexpr std::uint64_t kNodeOperator = 4;
constexpr std::uint64_t kNodeAttribute = 5;
constexpr std::uint64_t kAttributeText = 4;
constexpr std::uint64_t kTensorExternalData = 13;
constexpr std::uint64_t kKey = 1;  // An entry's key, and an attribute's name.
constexpr std::uint64_t kValue = 2;

using protobuf::Reader;

// A message's key, and its text in `value_field`.
std::pair<std::string, std::string> read_entry(Reader& reader, std::uint64_t entry_end,
                                               std::uint64_t value_field) {
  std::pair<std::string, std::string> found;
  reader.fields(entry_end, [&](std::uint64_t field, std::uint64_t end) {
    if (field == kKey) found.first = reader.text(end);
    if (field == value_field) found.second = reader.text(end);
  });
  return found;
}

void read_node(Reader& reader, std::uint64_t node_end, FileOutline& outline) {
  std::string operation;
  std::string source;
  reader.fields(node_end, [&](std::uint64_t field, std::uint64_t end) {
    if (field == kNodeOperator) operation = reader.text(end);
    if (field != kNodeAttribute) return;
    if (auto [name, text] = read_entry(reader, end, kAttributeText); name == "source")
      source = text;
  });
  if (operation == "EPContext") outline.compiled_for = source;
}

void read_initializer(Reader& reader, std::uint64_t tensor_end, FileOutline& outline) {
  reader.fields(tensor_end, [&](std::uint64_t field, std::uint64_t end) {
    if (field != kTensorExternalData) return;
    if (auto [key, value] = read_entry(reader, end, kValue); key == "location")
      outline.weight_files.insert(value);
  });
}

}  // namespace

FileOutline read_outline(const std::filesystem::path& path) {
  FileOutline outline;
  std::error_code failure;
  const std::uintmax_t size = std::filesystem::file_size(path, failure);
  Reader reader(path);
  reader.fields(failure ? 0 : size, [&](std::uint64_t field, std::uint64_t end) {
    if (field == kModelMetadata) {
      auto [key, value] = read_entry(reader, end, kValue);
      outline.metadata[key] = std::move(value);
    } else if (field == kModelGraph) {
      reader.fields(end, [&](std::uint64_t part, std::uint64_t part_end) {
        if (part == kGraphNode) read_node(reader, part_end, outline);
        if (part == kGraphInitializer) read_initializer(reader, part_end, outline);
      });
    }
  });
  return outline;
}

}  // namespace edgert::ort
