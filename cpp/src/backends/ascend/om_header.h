#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace edgert::ascend {

inline constexpr std::string_view kOmSignature = "IMOD";

// What can be told of an .om file without ACL. A load never asks it first, since newer formats
// exist.
struct OmHeader {
  static OmHeader read(const std::filesystem::path& path);

  // The newest format, OM2, is a zip archive, which has no length at its start.
  bool is_zip() const;
  // What is visibly wrong with the file.
  std::optional<std::string> damage() const;

  std::string start;  // The file's first bytes: the whole header, if it has one.
  std::uint64_t file_bytes = 0;
};

}  // namespace edgert::ascend
