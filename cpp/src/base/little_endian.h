#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace edgert {

// The unsigned number at `offset`, if it lies within `bytes`.
template <typename Number>
std::optional<Number> little_endian(std::string_view bytes, std::uint64_t offset) {
  if (offset > bytes.size() || bytes.size() - offset < sizeof(Number)) return std::nullopt;
  std::uint64_t value = 0;
  for (std::size_t i = sizeof(Number); i-- > 0;)
    value = value << 8 | static_cast<unsigned char>(bytes[offset + i]);
  return static_cast<Number>(value);
}

}  // namespace edgert
