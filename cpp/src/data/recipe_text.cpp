// A recipe as one line of key=value words. Models store this text, so it only ever grows.
#include <algorithm>
#include <cmath>
#include <functional>
#include <set>
#include <type_traits>

#include "base/text.h"
#include "edgert/error.h"
#include "edgert/recipe.h"

namespace edgert {
namespace {

constexpr std::size_t kLongestText = 4096;

// Calls visit(key, member pointer) for every key, in the order that they are written.
template <typename Visit>
void for_each_key(const Visit& visit) {
  visit("width", &Recipe::width);
  visit("height", &Recipe::height);
  visit("color", &Recipe::color);
  visit("resize", &Recipe::resize);
  visit("fit", &Recipe::fit);
  visit("align", &Recipe::align);
  visit("short_side", &Recipe::short_side);
  visit("crop_offset", &Recipe::crop_offset);
  visit("pad", &Recipe::pad);
  visit("border", &Recipe::border);
  visit("scale", &Recipe::scale);
  visit("mean", &Recipe::mean);
  visit("std", &Recipe::std);
  visit("layout", &Recipe::layout);
  visit("dtype", &Recipe::dtype);
  visit("quant_scale", &Recipe::quant_scale);
  visit("zero_point", &Recipe::zero_point);
}

template <typename Value>
std::string write(const Value& value) {
  if constexpr (std::is_enum_v<Value>) {
    return std::string(name_of(value));
  } else {
    return format_number(value);
  }
}

std::string write(const std::vector<double>& values) {
  const bool all_equal =
      std::adjacent_find(values.begin(), values.end(), std::not_equal_to<>()) == values.end();
  return all_equal && !values.empty() ? write(values[0]) : join(values, ",", format_number);
}

template <typename Value>
std::string write(const std::optional<Value>& value) {
  return value ? write(*value) : "";
}

void read(std::string_view text, double& value) {
  const std::size_t slash = text.find('/');
  const auto above = parse_number(text.substr(0, slash));
  const auto below = slash == std::string_view::npos ? 1.0 : parse_number(text.substr(slash + 1));
  if (!above || !below || *below == 0) {
    throw InvalidInput(concat(in_quotes(text), " is not a number such as 0.5 or 1/255"));
  }
  value = *above / *below;
}

void read(std::string_view text, int& value) {
  const auto number = parse_number(text);
  if (!number || *number != std::floor(*number) || std::abs(*number) > 1e9) {
    throw InvalidInput(concat(in_quotes(text), " is not a whole number below a billion"));
  }
  value = static_cast<int>(*number);
}

void read(std::string_view text, std::vector<double>& values) {
  const bool bracketed = text.size() >= 2 && ((text.front() == '(' && text.back() == ')') ||
                                              (text.front() == '[' && text.back() == ']'));
  if (bracketed) text = text.substr(1, text.size() - 2);
  values.clear();
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(',', start), text.size());
    read(text.substr(start, end - start), values.emplace_back());
    start = end + 1;
  }
}

template <typename Enum, typename = std::enable_if_t<std::is_enum_v<Enum>>>
void read(std::string_view text, Enum& value) {
  value = from_name<Enum>(text);
}

template <typename Value>
void read(std::string_view text, std::optional<Value>& value) {
  read(text, value.emplace());
}

// Splits at white space, except beside '=', '/' and the punctuation of a list, so that
// "mean = (0.5, 0.4, 0.3)" is one word.
std::vector<std::string> split_words(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.substr(0, kByteOrderMark.size()) == kByteOrderMark) text.remove_prefix(3);
  const auto among = [](std::string_view set, char c) { return set.find(c) != set.npos; };
  std::vector<std::string> words;
  std::istringstream in{std::string(text)};
  for (std::string piece; in >> piece;) {
    const bool has_key = piece.find('=') != std::string::npos && piece.front() != '=';
    if (!words.empty() && !has_key &&
        (among("=,/([", words.back().back()) || among("=,/)]", piece.front()))) {
      words.back() += piece;
    } else {
      words.push_back(piece);
    }
  }
  for (std::string& word : words) {
    if (word.back() == ',') word.pop_back();
  }
  return words;
}

void read_word(std::string_view key, std::string_view value, Recipe& recipe) {
  std::string keys;
  bool known = false;
  for_each_key([&](std::string_view each, auto member) {
    keys += concat(keys.empty() ? "" : ", ", each);
    if (each != key) return;
    known = true;
    read(value, recipe.*member);
  });
  if (!known) throw InvalidInput(concat("unknown key ", in_quotes(key), "; the keys are: ", keys));
}

}  // namespace

Recipe Recipe::parse(std::string_view text) {
  if (text.size() > kLongestText) {
    throw InvalidInput(
        concat("recipe: the text has ", text.size(), " bytes, but the limit is ", kLongestText));
  }
  Recipe recipe;
  std::set<std::string> seen;
  for (const std::string& word : split_words(text)) {
    try {
      const std::size_t equals = word.find('=');
      if (equals == std::string::npos) throw InvalidInput("expected key=value, such as width=224");
      const std::string key = word.substr(0, equals);
      if (!seen.insert(key).second) throw InvalidInput(concat(key, " is given twice"));
      read_word(key, std::string_view(word).substr(equals + 1), recipe);
    } catch (const InvalidInput& error) {
      throw InvalidInput(concat("recipe: at ", in_quotes(word), ": ", error.what()));
    }
  }
  recipe.validate();
  return recipe;
}

std::string Recipe::text() const {
  const Recipe defaults;
  std::string line;
  for_each_key([&](std::string_view key, auto member) {
    const std::string value = write(this->*member);
    // Channel order and filter are the two things that a reader must not have to guess.
    if (key == "color" || key == "resize" || value != write(defaults.*member)) {
      line += concat(line.empty() ? "" : " ", key, "=", value);
    }
  });
  return line;
}

}  // namespace edgert
