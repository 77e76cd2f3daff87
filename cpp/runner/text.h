// Small helpers for messages and flags.
#pragma once

#include <limits>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace edgert::runner {

template <typename... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream out;
  (out << ... << parts);
  return out.str();
}

// Seconds, to a tenth.
inline std::string tenths(double seconds) {
  std::ostringstream out;
  out.precision(1);
  out << std::fixed << seconds;
  return out.str();
}

inline bool begins(std::string_view whole, std::string_view start) {
  return whole.substr(0, start.size()) == start;
}

inline bool holds(std::string_view whole, std::string_view part) {
  return whole.find(part) != std::string_view::npos;
}

// Whether `word` is one of `words`, which have spaces between them.
inline bool is_among(std::string_view word, std::string_view words) {
  return !holds(word, " ") && holds(text(" ", words, " "), text(" ", word, " "));
}

inline std::string lowered(std::string word) {
  for (char& letter : word) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return word;
}

inline std::string stripped(std::string_view line) {
  constexpr std::string_view kSpace = " \t\r\n";
  const std::size_t first = line.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return "";
  return std::string(line.substr(first, line.find_last_not_of(kSpace) + 1 - first));
}

// Cut at any of `separators`, and stripped. Empty parts are kept.
inline std::vector<std::string> parts_of(std::string_view whole, std::string_view separators) {
  std::vector<std::string> parts;
  for (std::size_t end = 0; end != std::string_view::npos;) {
    end = whole.find_first_of(separators);
    parts.push_back(stripped(whole.substr(0, end)));
    whole.remove_prefix(end + 1);
  }
  return parts;
}

// Unset unless all of `word` is one such number.
template <typename Number>
std::optional<Number> to_number(const std::string& word) {
  if (std::is_floating_point_v<Number> && is_among(lowered(word), "inf +inf infinity"))
    return std::numeric_limits<Number>::infinity();
  std::istringstream in(word);
  Number number = 0;
  in >> number;
  return in.fail() || !in.eof() ? std::nullopt : std::optional(number);
}

}  // namespace edgert::runner
