// Class names as text: what JSON writes, and what Python prints for a list or a dict.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace edgert::literals {

inline constexpr std::size_t kLargestClass = 1 << 20;

// All of these throw InvalidInput for text that is not UTF-8, or not what they read.

// A JSON string, which is always one line.
std::string write_name(std::string_view name);
std::string read_name(std::string_view text);

// A JSON list.
std::string write_names(const std::vector<std::string>& names);
// Reads ['a', "b"] or {0: 'a', 2: 'b'}. A number that a dict skips gets the name "".
std::vector<std::string> read_names(std::string_view text);

// Reads [640, 480], (640, 480) or 640.
std::vector<int> read_numbers(std::string_view text);

// Lengthens `names` as needed. Throws if the number is past the limit, or already has a name.
void put_name(std::vector<std::string>& names, std::size_t number, std::string name);

}  // namespace edgert::literals
