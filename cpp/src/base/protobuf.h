// As much of protobuf's wire format as it takes to read a large file in parts and to write a small
// one.
#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>

namespace edgert::protobuf {

enum WireType { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

struct Field {
  std::uint64_t number;
  WireType type;
  std::uint64_t value;  // A number's bits, or the offset at which a string or message ends.
};

// Walks the messages in a file, and reads only what is asked for. Each call takes the offset at
// which its field ends. A walk stops at the first damaged field.
class Reader {
 public:
  explicit Reader(const std::filesystem::path& path) : file_(path, std::ios::binary) {}

  // Calls visit(field) for each field, and returns whether all were whole. It may read any part of
  // a string or message.
  template <typename Visit>
  bool all_fields(std::uint64_t end, const Visit& visit) {
    while (offset_ < end) {
      const std::optional<Field> field = next(end);
      if (!field) return false;
      visit(*field);
      if (field->type == kDelimited) skip_to(field->value);
    }
    return true;
  }

  // Calls visit(field number, end) for each string or message.
  template <typename Visit>
  void fields(std::uint64_t end, const Visit& visit) {
    fields(end, visit, [](std::uint64_t /*field*/, std::uint64_t /*number*/) {});
  }

  // Also calls visit_number(field number, value) for each whole number.
  template <typename Visit, typename VisitNumber>
  void fields(std::uint64_t end, const Visit& visit, const VisitNumber& visit_number) {
    all_fields(end, [&](const Field& field) {
      if (field.type == kDelimited) visit(field.number, field.value);
      if (field.type == kVarint) visit_number(field.number, field.value);
    });
  }

  // Empty if it is long.
  std::string text(std::uint64_t end);
  // From a packed list of whole numbers. Unset unless it holds just one.
  std::optional<std::uint64_t> lone_varint(std::uint64_t end);
  // Each fails if the file ends first.
  bool read(void* to, std::uint64_t count);
  std::optional<std::uint64_t> varint();

  std::uint64_t offset() const { return offset_; }
  void skip_to(std::uint64_t offset);

 private:
  std::optional<Field> next(std::uint64_t end);

  std::ifstream file_;
  std::uint64_t offset_ = 0;
};

// The bytes of a field that holds a whole number.
std::string number(std::uint64_t field, std::uint64_t value);
// The bytes of a field that holds a string or a message.
std::string nested(std::uint64_t field, std::string_view bytes);

}  // namespace edgert::protobuf
