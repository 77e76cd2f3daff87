#include "base/base64.h"

#include <array>

namespace edgert {
namespace {

constexpr std::string_view kBase64Digits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

}  // namespace

std::string to_base64(std::string_view bytes) {
  std::string text;
  unsigned held = 0;
  int bits = 0;
  for (const char byte : bytes) {
    held = held << 8 | static_cast<unsigned char>(byte);
    for (bits += 8; bits >= 6; bits -= 6) text += kBase64Digits[held >> (bits - 6) & 63];
  }
  if (bits > 0) text += kBase64Digits[held << (6 - bits) & 63];
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  std::array<std::size_t, 256> values{};
  for (std::size_t c = 0; c < values.size(); ++c)
    values[c] = kBase64Digits.find(static_cast<char>(c));
  std::string bytes;
  std::size_t held = 0;
  int bits = 0;
  for (const char digit : text) {
    const std::size_t value = values[static_cast<unsigned char>(digit)];
    if (value == std::string_view::npos) return std::nullopt;
    held = held << 6 | value;
    bits += 6;
    if (bits < 8) continue;
    bits -= 8;
    bytes += static_cast<char>(held >> bits & 255);
  }
  return bytes;
}

}  // namespace edgert
