// As much of protobuf's wire format as it takes to look into a large file and to write a small one.
#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>

namespace edgert::protobuf {

// Walks the messages in a file, and reads only what is asked for. Each call takes the offset at
// which its field ends. A walk stops at the first damaged field.
class Reader {
 public:
  explicit Reader(const std::filesystem::path& path) : file_(path, std::ios::binary) {}

  // Calls visit(field number, end) for each string or message. It may read any part of that field.
  template <typename Visit>
  void fields(std::uint64_t end, const Visit& visit) {
    fields(end, visit, [](std::uint64_t /*field*/, std::uint64_t /*number*/) {});
  }

  // Also calls visit_number(field number, value) for each whole number.
  template <typename Visit, typename VisitNumber>
  void fields(std::uint64_t end, const Visit& visit, const VisitNumber& visit_number) {
    while (const auto field = next_field(end)) {
      field->value ? visit_number(field->number, *field->value) : visit(field->number, field->end);
      skip_to(field->end);
    }
  }

  // Empty if it is long.
  std::string text(std::uint64_t end);
  // From a packed list of whole numbers. Unset unless it holds just one.
  std::optional<std::uint64_t> lone_varint(std::uint64_t end);

 private:
  struct Field {
    std::uint64_t number;
    std::uint64_t end;
    std::optional<std::uint64_t> value;  // Of a whole number.
  };

  std::optional<Field> next_field(std::uint64_t end);
  std::optional<std::uint64_t> varint();
  void skip_to(std::uint64_t offset);

  std::ifstream file_;
  std::uint64_t offset_ = 0;
};

// The bytes of a field that holds a whole number.
std::string number(std::uint64_t field, std::uint64_t value);
// The bytes of a field that holds a string or a message.
std::string nested(std::uint64_t field, std::string_view bytes);

}  // namespace edgert::protobuf
