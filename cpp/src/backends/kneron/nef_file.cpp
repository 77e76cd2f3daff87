#include "backends/kneron/nef_file.h"

#include <array>

#include "base/files.h"
#include "base/little_endian.h"
#include "base/text.h"
#include "edgert/error.h"

namespace edgert::kneron {
namespace {

std::uint32_t crc32(std::string_view bytes) {
  static constexpr auto kTable = [] {
    std::array<std::uint32_t, 256> table{};
    for (std::uint32_t i = 0; i < table.size(); ++i) {
      table[i] = i;
      for (int bit = 0; bit < 8; ++bit) table[i] = table[i] >> 1 ^ (table[i] & 1) * 0xedb88320;
    }
    return table;
  }();
  std::uint32_t crc = ~0U;
  for (const unsigned char byte : bytes) crc = crc >> 8 ^ kTable[(crc ^ byte) & 0xff];
  return ~crc;
}

// A FlatBuffer table. Every read is checked.
class Table {
 public:
  // `pointer` is where the offset of the table is stored.
  Table(std::string_view bytes, std::uint64_t pointer)
      : bytes_(bytes), start_(pointer + at<std::uint32_t>(pointer)) {}

  // 0 if the field is not stored.
  std::uint32_t number(std::uint64_t slot) const {
    const auto position = field(slot);
    return position ? at<std::uint32_t>(*position) : 0;
  }

  std::optional<Table> table(std::uint64_t slot) const {
    const auto position = field(slot);
    return position ? std::optional(Table(bytes_, *position)) : std::nullopt;
  }

 private:
  template <typename Number>
  Number at(std::uint64_t position) const {
    if (const auto value = little_endian<Number>(bytes_, position)) return *value;
    throw ModelError("it is not a NEF: its header points outside the file");
  }

  std::optional<std::uint64_t> field(std::uint64_t slot) const {
    const std::uint64_t slots = start_ - at<std::int32_t>(start_);
    const std::uint64_t entry = 4 + 2 * slot;
    const int offset = entry + 2 <= at<std::uint16_t>(slots) ? at<std::uint16_t>(slots + entry) : 0;
    return offset == 0 ? std::nullopt : std::optional(start_ + offset);
  }

  std::string_view bytes_;
  std::uint64_t start_;
};

std::uint32_t target_of(std::string_view bytes) {
  constexpr int kHeader = 1;
  constexpr int kTarget = 1;
  constexpr int kSchema = 7;
  const auto header = Table(bytes, 0).table(kHeader);
  if (!header) throw ModelError("it is not a NEF: it has no header");
  // PLUS compares the three parts one by one, so this must too.
  const auto schema = header->table(kSchema);
  const bool counts_from_one =
      schema && schema->number(0) >= 2 && schema->number(1) >= 2 && schema->number(2) >= 1;
  return header->number(kTarget) + (counts_from_one ? 0 : 1);
}

std::string read_nef(const std::filesystem::path& path) {
  constexpr std::uintmax_t kLargest = 1 << 30;
  std::error_code ignored;
  const std::uintmax_t size = std::filesystem::file_size(path, ignored);
  if (size > kLargest) throw ModelError("it is larger than the limit of 1 GiB");
  return read_start(path, size);
}

std::string_view without_crc(std::string_view nef) { return nef.substr(0, nef.size() - 4); }

std::uint32_t checked_crc(std::string_view nef) {
  const std::string_view body = without_crc(nef);
  const std::uint32_t crc = crc32(body);
  if (little_endian<std::uint32_t>(nef, body.size()) == crc) return crc;
  throw ModelError("its checksum is wrong, so it is cut off, damaged or not a NEF");
}

}  // namespace

NefFile NefFile::read(const std::filesystem::path& path) { return parse(read_nef(path)); }

NefFile NefFile::parse(std::string bytes) {
  const std::uint32_t crc = checked_crc(bytes);
  const std::string_view body = without_crc(bytes);
  const Chip& chip = chip_of(body);
  const std::uint64_t identity = std::uint64_t{body.size()} << 32 | crc;
  return {std::move(bytes), identity, &chip};
}

std::optional<std::string> NefFile::damage(const std::filesystem::path& path) {
  try {
    const std::string bytes = read_nef(path);
    checked_crc(bytes);
    if (without_crc(bytes).empty()) return "it holds nothing but a checksum";
    return std::nullopt;
  } catch (const ModelError& error) {
    return error.what();
  }
}

const Chip& chip_of(std::string_view nef) {
  const std::uint32_t target = target_of(nef);
  for (const Chip* chip : kChips) {
    if (chip->target == target) return *chip;
  }
  throw ModelError(concat("it was compiled for Kneron's target ", target, ", which is none of ",
                          join(kChips, ", ", [](const Chip* chip) { return chip->name; })));
}

}  // namespace edgert::kneron
