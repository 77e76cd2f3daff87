#include "backends/ort/file_outline.h"

#include <cstdint>
#include <fstream>
#include <optional>
#include <utility>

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

constexpr std::uint64_t kLongestText = 4096;

// Walks protobuf messages in a file. Each call takes the offset at which its field ends.
class Reader {
 public:
  explicit Reader(const std::filesystem::path& path) : file_(path, std::ios::binary) {}

  // Calls visit(field number, end) for each string or message. It may read any part of that field.
  template <typename Visit>
  void fields(std::uint64_t end, const Visit& visit) {
    enum WireType { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };
    while (offset_ < end) {
      const auto tag = varint();
      if (!tag || *tag < 8) return;
      const std::uint64_t type = *tag % 8;
      if (type == kFixed32 || type == kFixed64) {
        skip_to(offset_ + (type == kFixed32 ? 4 : 8));
        continue;
      }
      const auto number = varint();
      if (number && type == kVarint) continue;
      if (!number || type != kDelimited || offset_ > end || *number > end - offset_) return;
      const std::uint64_t field_end = offset_ + *number;
      visit(*tag / 8, field_end);
      skip_to(field_end);
    }
  }

  // Empty if it is long.
  std::string text(std::uint64_t end) {
    std::string bytes(end - offset_ > kLongestText ? 0 : end - offset_, '\0');
    file_.read(bytes.data(), static_cast<std::streamsize>(bytes.size()));
    offset_ += bytes.size();
    return bytes;
  }

  // A message's key, and its text in `value_field`.
  std::pair<std::string, std::string> entry(std::uint64_t end, std::uint64_t value_field) {
    std::pair<std::string, std::string> found;
    fields(end, [&](std::uint64_t field, std::uint64_t field_end) {
      if (field == kKey) found.first = text(field_end);
      if (field == value_field) found.second = text(field_end);
    });
    return found;
  }

 private:
  std::optional<std::uint64_t> varint() {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const int byte = file_.get();
      if (byte < 0) break;
      ++offset_;
      value |= static_cast<std::uint64_t>(byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    return std::nullopt;
  }

  void skip_to(std::uint64_t offset) {
    // Seeking empties the stream's buffer, which would cost a system call for each field.
    if (offset > offset_ && offset - offset_ <= kLongestText) {
      file_.ignore(static_cast<std::streamsize>(offset - offset_));
    } else if (offset != offset_) {
      file_.seekg(static_cast<std::streamoff>(offset));
    }
    offset_ = offset;
  }

  std::ifstream file_;
  std::uint64_t offset_ = 0;
};

void read_node(Reader& reader, std::uint64_t node_end, FileOutline& outline) {
  std::string operation;
  std::string source;
  reader.fields(node_end, [&](std::uint64_t field, std::uint64_t end) {
    if (field == kNodeOperator) operation = reader.text(end);
    if (field != kNodeAttribute) return;
    if (auto [name, text] = reader.entry(end, kAttributeText); name == "source") source = text;
  });
  if (operation == "EPContext") outline.compiled_for = source;
}

void read_initializer(Reader& reader, std::uint64_t tensor_end, FileOutline& outline) {
  reader.fields(tensor_end, [&](std::uint64_t field, std::uint64_t end) {
    if (field != kTensorExternalData) return;
    if (auto [key, value] = reader.entry(end, kValue); key == "location")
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
      auto [key, value] = reader.entry(end, kValue);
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
