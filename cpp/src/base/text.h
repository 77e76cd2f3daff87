// Helpers for error messages and recipe text. None depends on the process's locale.
#pragma once

#include <charconv>
#include <locale>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace edgert {

template <typename... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  (out << ... << parts);
  return out.str();
}

// describe(item) for each item, with `separator` between them.
template <typename Items, typename Describe>
std::string join(const Items& items, std::string_view separator, const Describe& describe) {
  std::string joined;
  std::string_view before;
  for (const auto& item : items) {
    joined += concat(before, describe(item));
    before = separator;
  }
  return joined;
}

// The user's text in quotes, cut short and with control characters escaped.
std::string in_quotes(std::string_view text);

// The shortest text that reads back as exactly `value`.
std::string format_number(double value);

// Empty unless all of `text` is one finite number.
std::optional<double> parse_number(std::string_view text);

// Empty unless all of `text` is one whole number that fits.
template <typename Integer>
std::optional<Integer> parse_integer(std::string_view text) {
  Integer value = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (failure != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

inline bool starts_with(std::string_view text, std::string_view prefix) {
  return text.substr(0, prefix.size()) == prefix;
}

// ASCII letters only.
std::string lower_case(std::string text);

// Without the spaces, tabs and line ends around it.
std::string_view trimmed(std::string_view text);

// Empty parts are kept, so there is always at least one.
std::vector<std::string_view> split(std::string_view text, char separator);

}  // namespace edgert
