// A NEF is a FlatBuffer with no magic bytes, followed by its CRC-32.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "backends/kneron/chips.h"

namespace edgert::kneron {

struct NefFile {
  // Both throw ModelError. PLUS reads a damaged file out of bounds, so it gets only checked ones.
  static NefFile read(const std::filesystem::path& path);
  static NefFile parse(std::string bytes);
  // By its size and checksum alone, so that one for a chip that edgert cannot drive is whole too.
  static std::optional<std::string> damage(const std::filesystem::path& path);

  std::string bytes;
  std::uint64_t identity = 0;  // The same for copies of one file.
  const Chip* chip = nullptr;
};

// From the header alone. Throws ModelError.
const Chip& chip_of(std::string_view nef);

}  // namespace edgert::kneron
