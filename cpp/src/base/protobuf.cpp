#include "base/protobuf.h"

namespace edgert::protobuf {
namespace {

constexpr std::uint64_t kLongestText = 4096;

std::string as_varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

}  // namespace

std::optional<Field> Reader::next(std::uint64_t end) {
  const auto tag = varint();
  if (!tag || *tag < 8) return std::nullopt;
  const std::uint64_t type = *tag % 8;
  std::optional<std::uint64_t> value;
  if (type == kVarint || type == kDelimited) value = varint();
  if (std::uint64_t bits = 0;
      (type == kFixed32 && read(&bits, 4)) || (type == kFixed64 && read(&bits, 8)))
    value = bits;
  if (!value || offset_ > end || (type == kDelimited && *value > end - offset_))
    return std::nullopt;
  return Field{*tag / 8, static_cast<WireType>(type),
               type == kDelimited ? offset_ + *value : *value};
}

std::string Reader::text(std::uint64_t end) {
  std::string bytes(end - offset_ > kLongestText ? 0 : end - offset_, '\0');
  read(bytes.data(), bytes.size());
  return bytes;
}

std::optional<std::uint64_t> Reader::lone_varint(std::uint64_t end) {
  const auto value = offset_ < end ? varint() : std::nullopt;
  return offset_ == end ? value : std::nullopt;
}

bool Reader::read(void* to, std::uint64_t count) {
  offset_ += count;
  return !file_.read(static_cast<char*>(to), static_cast<std::streamsize>(count)).fail();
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
