// The named fields from which JSON Lines and GStreamer messages are made. Each kind of thing lists
// its own in an add_fields() beside it; a front end only converts the tree of values.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "edgert/api.h"
#include "edgert/geometry.h"
#include "edgert/tensor.h"

namespace edgert {

struct Field;
struct FieldValue;
using FieldList = std::vector<FieldValue>;
using NamedFields = std::vector<Field>;

// Null, which is what an unset optional becomes, or one value.
struct EDGERT_API FieldValue {
  // NOLINTBEGIN(google-explicit-constructor)
  FieldValue();
  FieldValue(bool flag);
  FieldValue(int number);
  FieldValue(std::int64_t number);
  FieldValue(double number);
  FieldValue(const char* text);
  FieldValue(std::string_view text);
  FieldValue(std::string text);
  FieldValue(Tensor tensor);
  FieldValue(FieldList list);
  FieldValue(NamedFields fields);
  template <typename Known>
  FieldValue(const std::optional<Known>& known)
      : FieldValue(known ? FieldValue(*known) : FieldValue()) {}
  // NOLINTEND(google-explicit-constructor)

  std::variant<std::monostate, bool, int, std::int64_t, double, std::string, Tensor, FieldList,
               NamedFields>
      held;
};

struct Field {
  std::string name;  // In snake_case.
  FieldValue value;
};

// value_of(item) for each item. `value_of` may also point to a member.
template <typename Items, typename ValueOf>
FieldList list_of(const Items& items, const ValueOf& value_of) {
  FieldList list;
  list.reserve(items.size());
  for (const auto& item : items) list.emplace_back(std::invoke(value_of, item));
  return list;
}

// Who is to read the fields.
enum class Form {
  kLine,      // JSON: numbers are rounded, a table is its rows, and there are no tensors.
  kMessage,   // GStreamer: numbers are exact, and a table is an array for each column.
  kComplete,  // A program: the fields of both, with exact numbers and with rows.
};

// Where a field appears.
enum class Shown { kAlways, kInLines, kInMessages };

struct Column {
  std::string_view name;    // Of one value, in a row: "score".
  std::string_view plural;  // Of the array of them, in a message: "scores".
  FieldList values;
  Shown shown = Shown::kAlways;
};

// Gathers the fields of one form, in order.
class EDGERT_API Fields {
 public:
  explicit Fields(Form form) : form_(form) {}

  Form form() const { return form_; }
  const NamedFields& all() const& { return all_; }
  NamedFields all() && { return std::move(all_); }
  // For skipping the work on a field that add() would leave out.
  bool takes(Shown shown) const;

  void add(std::string_view name, FieldValue value, Shown shown = Shown::kAlways);
  // A list of rows. The columns are of one length.
  void add_table(std::string_view name, std::vector<Column> columns);
  // As add_table(), but the first column is text, which names the rows.
  void add_named_table(std::string_view name, std::vector<Column> columns);

  // In a line, the nearest number with so many decimals; in other forms, the number itself.
  FieldValue rounded(std::optional<double> number, int decimals) const;
  // x1, y1, x2, y2; in a line, to a hundredth of a pixel.
  FieldValue corners(const std::optional<Box>& box) const;

 private:
  void add_arrays(std::vector<Column> columns);
  // Moves the values out of `columns`.
  NamedFields take_row(std::vector<Column>& columns, std::size_t row) const;

  Form form_;
  NamedFields all_;
};

// The fields of `thing` alone.
template <typename Thing>
NamedFields fields_of(const Thing& thing, Form form) {
  Fields fields(form);
  add_fields(fields, thing);
  return std::move(fields).all();
}

}  // namespace edgert
