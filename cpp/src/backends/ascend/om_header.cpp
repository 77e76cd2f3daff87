#include "backends/ascend/om_header.h"

#include "base/little_endian.h"
#include "base/text.h"

namespace edgert::ascend {

std::string om_header_fault(std::string_view start, std::uint64_t file_bytes) {
  constexpr int kShortLength = 76;
  constexpr int kLongLength = 184;
  if (starts_with(start, "PK\x03\x04"))
    return "it is a zip archive; if it is in the OM2 format, it needs a recent CANN";
  if (!starts_with(start, "IMOD")) return "it is not an .om file, which begins with IMOD";
  if (start.size() < kOmHeaderBytes || file_bytes < kOmHeaderBytes)
    return "it is cut off within its header";
  std::uint64_t length = backends::little_endian<std::uint64_t>(start, kLongLength).value();
  if (length == 0) length = backends::little_endian<std::uint32_t>(start, kShortLength).value();
  if (length == file_bytes - kOmHeaderBytes) return "";
  return concat("it is cut off or damaged: its header promises ", length, " bytes, but ",
                file_bytes - kOmHeaderBytes, " follow");
}

}  // namespace edgert::ascend
