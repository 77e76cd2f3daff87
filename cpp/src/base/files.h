#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

namespace edgert {

inline constexpr std::string_view kZipSignature = "PK\x03\x04";

// The file's first `count` bytes, or as many as can be read.
inline std::string read_start(const std::filesystem::path& path, std::size_t count) {
  std::string bytes(count, '\0');
  std::ifstream file(path, std::ios::binary);
  bytes.resize(file.read(bytes.data(), static_cast<std::streamsize>(count)).gcount());
  return bytes;
}

}  // namespace edgert
