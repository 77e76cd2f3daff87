#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace edgert::ascend {

inline constexpr std::size_t kOmHeaderBytes = 256;

// What is visibly wrong with an .om file that begins with `start`, or nothing. It only explains a
// failed load: ACL is the judge, since newer formats exist.
std::string om_header_fault(std::string_view start, std::uint64_t file_bytes);

}  // namespace edgert::ascend
