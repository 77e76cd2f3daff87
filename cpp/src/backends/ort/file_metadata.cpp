#include "backends/ort/file_metadata.h"

#include <cstdint>
#include <fstream>
#include <optional>
#include <sstream>

namespace edgert::ort {
namespace {

// Field numbers in onnx.proto.
constexpr std::uint64_t kMetadataProps = 14;
constexpr std::uint64_t kKey = 1;
constexpr std::uint64_t kValue = 2;

constexpr std::uint64_t kLongestEntry = 4096;
constexpr std::uint64_t kLongestField = std::uint64_t{1} << 31;  // Protobuf's own limit.

std::optional<std::uint64_t> read_varint(std::istream& in) {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const int byte = in.get();
    if (byte < 0) break;
    value |= static_cast<std::uint64_t>(byte & 0x7f) << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

// Calls visit(field number, bytes) for each short string or message in a protobuf message. The two
// messages read here hold nothing but those and varints.
template <typename Visit>
void for_each_short_field(std::istream& in, const Visit& visit) {
  constexpr std::uint64_t kVarint = 0;
  constexpr std::uint64_t kDelimited = 2;
  while (const auto tag = read_varint(in)) {
    const auto number = read_varint(in);
    if (!number || *tag < 8) return;
    if (*tag % 8 == kVarint) continue;
    if (*tag % 8 != kDelimited || *number > kLongestField) return;
    if (*number > kLongestEntry) {
      in.seekg(static_cast<std::streamoff>(*number), std::ios::cur);
      continue;
    }
    std::string bytes(*number, '\0');
    if (!in.read(bytes.data(), static_cast<std::streamsize>(bytes.size()))) return;
    visit(*tag / 8, bytes);
  }
}

}  // namespace

std::map<std::string, std::string> read_file_metadata(const std::filesystem::path& path) {
  std::map<std::string, std::string> metadata;
  std::ifstream file(path, std::ios::binary);
  for_each_short_field(file, [&](std::uint64_t field, const std::string& bytes) {
    if (field != kMetadataProps) return;
    std::map<std::uint64_t, std::string> parts;
    std::istringstream entry(bytes);
    for_each_short_field(entry,
                         [&](std::uint64_t part, const std::string& text) { parts[part] = text; });
    metadata[parts[kKey]] = parts[kValue];
  });
  return metadata;
}

}  // namespace edgert::ort
