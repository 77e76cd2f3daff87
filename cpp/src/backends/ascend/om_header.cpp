#include "backends/ascend/om_header.h"

#include "base/files.h"
#include "base/little_endian.h"
#include "base/text.h"

namespace edgert::ascend {
namespace {

constexpr std::size_t kOmHeaderBytes = 256;

}  // namespace

OmHeader OmHeader::read(const std::filesystem::path& path) {
  std::error_code ignored;
  return {read_start(path, kOmHeaderBytes), std::filesystem::file_size(path, ignored)};
}

bool OmHeader::is_zip() const { return starts_with(start, kZipSignature); }

std::optional<std::string> OmHeader::damage() const {
  constexpr int kShortLength = 76;
  constexpr int kLongLength = 184;
  if (is_zip()) return std::nullopt;
  if (!starts_with(start, kOmSignature))
    return concat("it is not an .om file, which begins with ", kOmSignature);
  if (start.size() < kOmHeaderBytes || file_bytes < kOmHeaderBytes)
    return "it is cut off within its header";
  std::uint64_t length = little_endian<std::uint64_t>(start, kLongLength).value();
  if (length == 0) length = little_endian<std::uint32_t>(start, kShortLength).value();
  if (length == file_bytes - kOmHeaderBytes) return std::nullopt;
  return concat("it is cut off or damaged: its header promises ", length, " bytes, but ",
                file_bytes - kOmHeaderBytes, " follow");
}

}  // namespace edgert::ascend
