#include "manifest/literals.h"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <utility>

#include "base/text.h"
#include "edgert/error.h"

namespace edgert::literals {
namespace {

// The letter after a backslash, and at the same place the character that it stands for.
constexpr std::string_view kEscapeLetters = "\"\\nrtbf/'";
constexpr std::string_view kEscaped = "\"\\\n\r\t\b\f/'";

bool is_character(std::uint32_t code) {
  return code < 0xd800 || (code > 0xdfff && code <= 0x10ffff);
}

std::string to_utf8(std::uint32_t code) {
  std::string bytes;
  std::uint32_t most_in_first = 0x7f;
  for (; code > most_in_first; code >>= 6) {
    most_in_first = bytes.empty() ? 0x1f : most_in_first >> 1;
    bytes.insert(bytes.begin(), static_cast<char>(0x80 | (code & 0x3f)));
  }
  const std::uint32_t mark = bytes.empty() ? 0 : 0xff80U >> bytes.size();
  return static_cast<char>(mark | code) + bytes;
}

void check_utf8(std::string_view text) {
  for (std::size_t at = 0; at < text.size();) {
    const auto first = static_cast<unsigned char>(text[at]);
    const std::size_t size = 1 + (first >= 0xc0) + (first >= 0xe0) + (first >= 0xf0);
    const std::string_view bytes = text.substr(at, size);
    std::uint32_t code = first & (size == 1 ? 0x7fU : 0x7fU >> size);
    for (const char byte : bytes.substr(1)) code = code << 6 | (byte & 0x3f);
    if (!is_character(code) || to_utf8(code) != bytes)
      throw InvalidInput(concat("the name that starts ", in_quotes(text.substr(0, at)),
                                " is not UTF-8; save it in that encoding"));
    at += size;
  }
}

class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(trimmed(text)) {}

  bool take(char mark) {
    if (next() != mark) return false;
    ++at_;
    return true;
  }

  void expect(char mark) {
    if (!take(mark)) fail(concat("`", mark, "`"));
  }

  void finish() const {
    if (at_ < text_.size()) fail("the end");
  }

  // Calls read_item() for each item up to `close`.
  template <typename Read>
  void items(char close, const Read& read_item) {
    while (!take(close)) {
      read_item();
      if (!take(',')) return expect(close);
    }
  }

  bool at_quote() { return next() == '"' || next() == '\''; }

  int number() {
    next();
    const std::size_t end = std::min(text_.find_first_not_of("0123456789", at_), text_.size());
    const auto value = parse_integer<int>(text_.substr(at_, end - at_));
    if (!value) fail("a whole number");
    at_ = end;
    return *value;
  }

  std::string quoted() {
    if (!at_quote()) fail("a name in quotes");
    const char quote = text_[at_++];
    std::string name;
    while (at_ < text_.size() && text_[at_] != quote) {
      const char letter = text_[at_++];
      name += letter == '\\' ? escaped() : std::string(1, letter);
    }
    expect(quote);
    check_utf8(name);
    return name;
  }

 private:
  char next() {
    at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
    return at_ < text_.size() ? text_[at_] : '\0';
  }

  std::string escaped() {
    const char letter = at_ < text_.size() ? text_[at_++] : '\0';
    if (const std::size_t place = kEscapeLetters.find(letter); place != std::string_view::npos)
      return {kEscaped[place]};
    if (letter == 'x') return to_utf8(hexadecimal(2));
    if (letter != 'u' && letter != 'U') fail(R"(an escape such as \\ or \n)");
    std::uint32_t code = hexadecimal(letter == 'u' ? 4 : 8);
    if (code >> 10 == 0x36 && text_.substr(at_, 2) == "\\u") {  // JSON's pair of surrogates.
      at_ += 2;
      const std::uint32_t low = hexadecimal(4);
      if (low >> 10 == 0x37) code = 0x10000 + ((code & 0x3ff) << 10) + (low & 0x3ff);
    }
    // Python prints a lone surrogate for each byte of a folder's name that is not UTF-8.
    return to_utf8(is_character(code) ? code : 0xfffd);
  }

  std::uint32_t hexadecimal(std::size_t digits) {
    const std::string_view part = text_.substr(at_, digits);
    const char* begin = part.data();
    const char* end = begin + part.size();
    std::uint32_t code = 0;
    if (part.size() < digits || std::from_chars(begin, end, code, 16).ptr != end)
      fail(concat("a code of ", digits, " hexadecimal digits"));
    at_ += digits;
    return code;
  }

  [[noreturn]] void fail(std::string_view needed) const {
    throw InvalidInput(concat(needed, " is needed after ", at_, " bytes"));
  }

  std::string_view text_;
  std::size_t at_ = 0;
};

std::size_t class_number(Scanner& scanner) {
  if (!scanner.at_quote()) return scanner.number();
  const std::string key = scanner.quoted();  // JSON's keys are text.
  const auto number = parse_integer<std::size_t>(key);
  if (!number) throw InvalidInput(concat(in_quotes(key), " is not a class's number"));
  return *number;
}

}  // namespace

std::string write_name(std::string_view name) {
  check_utf8(name);
  std::string text = "\"";
  for (const char letter : name) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte >= 0x20 && letter != '"' && letter != '\\') {
      text += letter;
    } else if (const std::size_t place = kEscaped.find(letter); place != std::string_view::npos) {
      text += {'\\', kEscapeLetters[place]};
    } else {
      text += {'\\', 'u', '0', '0', "01"[byte / 16], "0123456789abcdef"[byte % 16]};
    }
  }
  return text + '"';
}

std::string read_name(std::string_view text) {
  Scanner scanner(text);
  std::string name = scanner.quoted();
  scanner.finish();
  return name;
}

std::string write_names(const std::vector<std::string>& names) {
  if (names.size() > kLargestClass + 1)
    throw InvalidInput(
        concat("there are ", names.size(), " labels, but classes go from 0 to ", kLargestClass));
  std::string text = "[";
  for (const std::string& name : names) text += (text.size() > 1 ? ", " : "") + write_name(name);
  return text + "]";
}

std::vector<std::string> read_names(std::string_view text) {
  Scanner scanner(text);
  std::vector<std::string> names;
  if (scanner.take('{')) {
    scanner.items('}', [&] {
      const std::size_t number = class_number(scanner);
      scanner.expect(':');
      put_name(names, number, scanner.at_quote() ? scanner.quoted() : concat(scanner.number()));
    });
  } else {
    scanner.expect('[');
    scanner.items(']', [&] { put_name(names, names.size(), scanner.quoted()); });
  }
  scanner.finish();
  return names;
}

std::vector<int> read_numbers(std::string_view text) {
  Scanner scanner(text);
  std::vector<int> numbers;
  const auto read = [&] { numbers.push_back(scanner.number()); };
  if (scanner.take('[')) {
    scanner.items(']', read);
  } else if (scanner.take('(')) {
    scanner.items(')', read);
  } else {
    read();
  }
  scanner.finish();
  return numbers;
}

void put_name(std::vector<std::string>& names, std::size_t number, std::string name) {
  if (number > kLargestClass)
    throw InvalidInput(
        concat("a class has the number ", number, ", but the limit is ", kLargestClass));
  if (number >= names.size()) names.resize(number + 1);
  if (!names[number].empty()) throw InvalidInput(concat("class ", number, " is named twice"));
  names[number] = std::move(name);
}

}  // namespace edgert::literals
