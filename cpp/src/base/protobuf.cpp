#include "base/protobuf.h"

namespace edgert::protobuf {
namespace {

enum WireType { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

constexpr std::uint64_t kLongestText = 4096;

std::string as_varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

}  // namespace

std::optional<Reader::Field> Reader::next_field(std::uint64_t end) {
  while (offset_ < end) {
    const auto tag = varint();
    if (!tag || *tag < 8) break;
    const std::uint64_t type = *tag % 8;
    if (type == kFixed32 || type == kFixed64) {
      skip_to(offset_ + (type == kFixed32 ? 4 : 8));
      continue;
    }
    const auto value = varint();
    if (value && type == kVarint) return Field{*tag / 8, offset_, value};
    if (!value || type != kDelimited || offset_ > end || *value > end - offset_) break;
    return Field{*tag / 8, offset_ + *value, std::nullopt};
  }
  return std::nullopt;
}

std::string Reader::text(std::uint64_t end) {
  std::string bytes(end - offset_ > kLongestText ? 0 : end - offset_, '\0');
  file_.read(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  offset_ += bytes.size();
  return bytes;
}

std::optional<std::uint64_t> Reader::lone_varint(std::uint64_t end) {
  const auto value = offset_ < end ? varint() : std::nullopt;
  return offset_ == end ? value : std::nullopt;
}

std::optional<std::uint64_t> Reader::varint() {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const int byte = file_.get();
    if (byte < 0) break;
    ++offset_;
    value |= static_cast<std::uint64_t>(byte & 0x7f) << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

void Reader::skip_to(std::uint64_t offset) {
  // Seeking empties the stream's buffer, which would cost a system call for each field.
  if (offset > offset_ && offset - offset_ <= kLongestText) {
    file_.ignore(static_cast<std::streamsize>(offset - offset_));
  } else if (offset != offset_) {
    file_.seekg(static_cast<std::streamoff>(offset));
  }
  offset_ = offset;
}

std::string number(std::uint64_t field, std::uint64_t value) {
  return as_varint(field << 3 | kVarint) + as_varint(value);
}

std::string nested(std::uint64_t field, std::string_view bytes) {
  return (as_varint(field << 3 | kDelimited) + as_varint(bytes.size())).append(bytes);
}

}  // namespace edgert::protobuf
