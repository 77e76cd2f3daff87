// Protobuf's fields, with a refusal for any that is damaged or of the wrong type.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "base/protobuf.h"

namespace edgert::engine {

class Wire {
 public:
  using Field = protobuf::Field;

  explicit Wire(const std::filesystem::path& path);

  // The whole file, as a message.
  Field file() const { return {0, protobuf::kDelimited, size_}; }
  std::uint64_t offset() const { return reader_.offset(); }

  void each(const Field& message, const std::function<void(const Field&)>& visit);
  static std::int64_t integer(const Field& field);
  std::string text(const Field& field);
  // A key and a value.
  std::pair<std::string, std::string> entry(const Field& message);
  // Each takes a field that holds one number, or many that are packed.
  void append(const Field& field, std::vector<std::int64_t>& to);
  void append(const Field& field, std::vector<float>& to);

  bool holds(std::uint64_t offset, std::uint64_t count) const;
  void read_at(std::uint64_t offset, void* to, std::uint64_t count);

 private:
  protobuf::Reader reader_;
  std::uint64_t size_;
};

// Refuses the file as damaged unless `holds`.
void require_whole(bool holds);

}  // namespace edgert::engine
