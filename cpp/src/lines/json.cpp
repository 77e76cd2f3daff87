// Fields as JSON.
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "edgert/error.h"
#include "edgert/lines.h"

namespace edgert {
namespace {

// The value is 0.DIGITS times ten to the power of `point`.
struct Decimal {
  std::string digits;
  int point = 0;
};

// The fewest digits that read back as `size`, which is above 0.
Decimal shortest_decimal(double size) {
  // Most numbers of a line have been rounded, and printf is slow.
  if (const double millionths = std::nearbyint(size * 1e6);
      size < 1e9 && millionths / 1e6 == size) {
    std::string digits = std::to_string(static_cast<std::int64_t>(millionths));
    const int point = static_cast<int>(digits.size()) - 6;
    return {std::move(digits), point};
  }
  std::array<char, 40> printed{};
  for (int decimals = std::isnormal(size) ? 14 : 0; decimals <= 16; ++decimals) {
    std::snprintf(printed.data(), printed.size(), "%.*e", decimals, size);
    if (std::strtod(printed.data(), nullptr) == size) break;
  }
  Decimal found;
  const char* at = printed.data();
  for (; *at != 'e'; ++at) {  // Passes over the decimal sign, whichever the locale has.
    if (*at >= '0' && *at <= '9') found.digits += *at;
  }
  found.point = static_cast<int>(std::strtol(at + 1, nullptr, 10)) + 1;
  return found;
}

std::string json_number(double number) {
  if (!std::isfinite(number)) throw InvalidInput("JSON cannot hold NaN or infinity");
  const std::string sign = std::signbit(number) ? "-" : "";
  if (number == 0) return sign + "0.0";
  auto [digits, point] = shortest_decimal(std::abs(number));
  digits.erase(digits.find_last_not_of('0') + 1);
  const auto count = static_cast<int>(digits.size());
  if (point < -3 || point > 16) {
    const int power = std::abs(point - 1);
    if (count > 1) digits.insert(1, ".");
    return sign + digits + (point > 0 ? "e+" : "e-") + (power < 10 ? "0" : "") +
           std::to_string(power);
  }
  if (point <= 0) return sign + "0." + std::string(-point, '0') + digits;
  if (point >= count) return sign + digits + std::string(point - count, '0') + ".0";
  return sign + digits.insert(point, ".");
}

// A byte that is no UTF-8, as in some files' names, becomes the lone surrogate that Python gives
// it.
std::uint32_t take_character(std::string_view& text) {
  constexpr std::array<std::uint32_t, 5> kLeastOfSize{0, 0, 0x80, 0x800, 0x10000};
  const std::uint32_t first = static_cast<unsigned char>(text[0]);
  const std::size_t size = 1 + (first >= 0xc0) + (first >= 0xe0) + (first >= 0xf0);
  std::uint32_t code = size == 1 ? first : first & 0x7fU >> size;
  bool is_valid = size <= text.size() && first < 0xf8 && (size > 1 || first < 0x80);
  for (std::size_t i = 1; is_valid && i < size; ++i) {
    is_valid = (text[i] & 0xc0) == 0x80;
    code = code << 6 | (text[i] & 0x3f);
  }
  is_valid = is_valid && code >= kLeastOfSize[size] && code <= 0x10ffff && code >> 11 != 0x1b;
  text.remove_prefix(is_valid ? size : 1);
  return is_valid ? code : 0xdc00 + first;
}

class JsonWriter {
 public:
  explicit JsonWriter(int indent) : indent_(indent) {}

  void operator()(std::monostate /*null*/) { text += "null"; }
  void operator()(bool flag) { text += flag ? "true" : "false"; }
  void operator()(int number) { text += std::to_string(number); }
  void operator()(std::int64_t number) { text += std::to_string(number); }
  void operator()(double number) { text += json_number(number); }
  void operator()(const Tensor& /*tensor*/) { throw InvalidInput("JSON cannot hold a tensor"); }

  void operator()(const std::string& words) {
    constexpr std::string_view kShort = "\"\\\n\r\t\b\f";
    text += '"';
    for (std::string_view rest = words; !rest.empty();) {
      const std::size_t place = kShort.find(rest[0]);
      const std::uint32_t code = take_character(rest);
      if (place != std::string_view::npos) {
        text += {'\\', "\"\\nrtbf"[place]};
      } else if (code >= ' ' && code <= '~') {
        text += static_cast<char>(code);
      } else if (code <= 0xffff) {
        add_escape(code);
      } else {
        add_escape(0xd7c0 + (code >> 10));
        add_escape(0xdc00 + (code & 0x3ff));
      }
    }
    text += '"';
  }

  void operator()(const FieldList& values) {
    add_items(values, "[]", [&](const FieldValue& value) { std::visit(*this, value.held); });
  }

  void operator()(const NamedFields& fields) {
    add_items(fields, "{}", [&](const Field& field) {
      (*this)(field.name);
      text += ": ";
      std::visit(*this, field.value.held);
    });
  }

  std::string text;

 private:
  void add_escape(std::uint32_t unit) {
    text += "\\u";
    for (int shift = 12; shift >= 0; shift -= 4) text += "0123456789abcdef"[unit >> shift & 15];
  }

  template <typename Items, typename AddItem>
  void add_items(const Items& items, std::string_view brackets, const AddItem& add_item) {
    text += brackets[0];
    ++depth_;
    for (const auto& item : items) {
      if (&item != items.data()) text += indent_ > 0 ? "," : ", ";
      start_line();
      add_item(item);
    }
    --depth_;
    if (!items.empty()) start_line();
    text += brackets[1];
  }

  void start_line() {
    if (indent_ > 0) text.append("\n").append(depth_ * indent_, ' ');
  }

  int indent_;
  std::size_t depth_ = 0;
};

}  // namespace

std::string to_json(const FieldValue& value, int indent) {
  JsonWriter writer(indent);
  std::visit(writer, value.held);
  return std::move(writer.text);
}

}  // namespace edgert
