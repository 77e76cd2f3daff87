#include "backends/engine/graph/wire.h"

#include <cstring>

#include "backends/engine/graph/refusal.h"

namespace edgert::engine {
namespace {

constexpr std::uint64_t kLongestList = 1 << 24;  // Raw weights are no list.

}  // namespace

void require_whole(bool holds) { require(holds, "the file is damaged, or is not an ONNX model"); }

Wire::Wire(const std::filesystem::path& path) : reader_(path) {
  std::error_code failure;
  size_ = std::filesystem::file_size(path, failure);
  require(!failure, "the file cannot be read");
}

void Wire::each(const Field& message, const std::function<void(const Field&)>& visit) {
  require_whole(message.type == protobuf::kDelimited && reader_.all_fields(message.value, visit));
}

std::int64_t Wire::integer(const Field& field) {
  require_whole(field.type == protobuf::kVarint);
  return static_cast<std::int64_t>(field.value);
}

std::string Wire::text(const Field& field) {
  require_whole(field.type == protobuf::kDelimited);
  std::string bytes(field.value - offset(), '\0');
  require_whole(reader_.read(bytes.data(), bytes.size()));
  return bytes;
}

std::pair<std::string, std::string> Wire::entry(const Field& message) {
  std::pair<std::string, std::string> found;
  each(message, [&](const Field& field) {
    if (field.number == 1) found.first = text(field);
    if (field.number == 2) found.second = text(field);
  });
  return found;
}

void Wire::append(const Field& field, std::vector<std::int64_t>& to) {
  if (field.type != protobuf::kDelimited) return to.push_back(integer(field));
  while (offset() < field.value) {
    const auto value = reader_.varint();
    require_whole(value && offset() <= field.value);
    require(to.size() < kLongestList, "a list has more than 2^24 numbers");
    to.push_back(static_cast<std::int64_t>(*value));
  }
}

void Wire::append(const Field& field, std::vector<float>& to) {
  if (field.type == protobuf::kFixed32) {
    std::memcpy(&to.emplace_back(), &field.value, sizeof(float));
    return;
  }
  const std::uint64_t bytes = field.value - offset();
  require_whole(field.type == protobuf::kDelimited && bytes % sizeof(float) == 0);
  const std::size_t before = to.size();
  to.resize(before + bytes / sizeof(float));
  require_whole(reader_.read(to.data() + before, bytes));
}

bool Wire::holds(std::uint64_t offset, std::uint64_t count) const {
  return offset <= size_ && count <= size_ - offset;
}

void Wire::read_at(std::uint64_t offset, void* to, std::uint64_t count) {
  reader_.skip_to(offset);
  require_whole(reader_.read(to, count));
}

}  // namespace edgert::engine
