#include "base/text.h"

#include <cmath>
#include <iomanip>
#include <limits>

namespace edgert {

std::string in_quotes(std::string_view text) {
  constexpr std::size_t kLongest = 80;
  constexpr std::string_view kHex = "0123456789abcdef";
  std::string shown = "'";
  for (const char character : text.substr(0, kLongest)) {
    const auto byte = static_cast<unsigned char>(character);
    if (byte < 0x20 || byte == 0x7f) {
      shown += {'\\', 'x', kHex[byte / 16], kHex[byte % 16]};
    } else {
      shown += character;
    }
  }
  return shown + (text.size() > kLongest ? "...'" : "'");
}

std::string format_number(double value) {
  using Limits = std::numeric_limits<double>;
  std::string text;
  for (int digits = Limits::digits10; digits <= Limits::max_digits10; ++digits) {
    text = concat(std::setprecision(digits), value == 0 ? 0.0 : value);
    if (parse_number(text) == value) break;
  }
  return text;
}

std::optional<double> parse_number(std::string_view text) {
  // Floating-point std::from_chars is missing from the compilers that boards ship.
  std::istringstream in{std::string(text)};
  in.imbue(std::locale::classic());
  double value = 0;
  in >> value;
  if (in.fail() || !in.eof() || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::string lower_case(std::string text) {
  for (char& letter : text) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return text;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_suffix(text.size() - (text.find_last_not_of(kSpace) + 1));
  return text.substr(text.empty() ? 0 : text.find_first_not_of(kSpace));
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (true) {
    const std::size_t end = text.find(separator);
    parts.push_back(text.substr(0, end));
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + 1);
  }
}

}  // namespace edgert
