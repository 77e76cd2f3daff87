#include "edgert/fields.h"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>

namespace edgert {
namespace {

// A short spelling of a tree whose leaves are ints and texts.
std::string spell(const FieldValue& value) {
  if (const auto* number = std::get_if<int>(&value.held)) return std::to_string(*number);
  if (const auto* text = std::get_if<std::string>(&value.held)) return *text;
  std::string inside;
  if (const auto* list = std::get_if<FieldList>(&value.held)) {
    for (const FieldValue& each : *list) inside += " " + spell(each);
    return "[" + inside + " ]";
  }
  for (const Field& field : std::get<NamedFields>(value.held))
    inside += " " + field.name + "=" + spell(field.value);
  return "{" + inside + " }";
}

std::string spell_tables(Form form) {
  const std::vector<Column> columns{{"name", "names", {"a", "b"}},
                                    {"x", "xs", {1, 2}, Shown::kInLines},
                                    {"y", "ys", {3, 4}, Shown::kInMessages}};
  Fields listed(form);
  listed.add_table("rows", columns);
  Fields named(form);
  named.add_named_table("rows", columns);
  return spell(listed.all()) + " " + spell(named.all());
}

TEST(Fields, ATableIsRowsInALineAndArraysInAMessage) {
  EXPECT_EQ(spell_tables(Form::kLine),
            "{ rows=[ { name=a x=1 } { name=b x=2 } ] } { rows={ a={ x=1 } b={ x=2 } } }");
  EXPECT_EQ(spell_tables(Form::kMessage),
            "{ names=[ a b ] ys=[ 3 4 ] } { names=[ a b ] ys=[ 3 4 ] }");
  EXPECT_EQ(spell_tables(Form::kComplete),
            "{ rows=[ { name=a x=1 y=3 } { name=b x=2 y=4 } ] }"
            " { rows={ a={ x=1 y=3 } b={ x=2 y=4 } } }");
}

TEST(Fields, ALineRoundsAsPrintingDoesEvenAtAHalf) {
  const auto check = [](double number, int decimals) {
    std::array<char, 400> printed{};
    std::snprintf(printed.data(), printed.size(), "%.*f", decimals, number);
    const double expected = std::strtod(printed.data(), nullptr);
    const double rounded = std::get<double>(Fields(Form::kLine).rounded(number, decimals).held);
    ASSERT_EQ(rounded, expected) << printed.data();
    ASSERT_EQ(std::signbit(rounded), std::signbit(expected)) << printed.data();
  };
  for (const int decimals : {2, 4, 6}) {
    for (int whole = -2000; whole < 2000; ++whole) {
      const double half = (whole + 0.5) / std::pow(10, decimals);
      for (const double toward : {-1e9, half, 1e9}) check(std::nextafter(half, toward), decimals);
    }
    for (const double number : {0.0, -1e-9, 5e13 + 0.125, 1e17, -1e308}) check(number, decimals);
  }
  EXPECT_EQ(std::get<double>(Fields(Form::kMessage).rounded(0.123, 2).held), 0.123);
}

}  // namespace
}  // namespace edgert
