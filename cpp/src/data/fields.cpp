#include "edgert/fields.h"

#include <cmath>
#include <utility>

namespace edgert {
namespace {

// The same number as printing `number` with so many decimals and reading it back.
double nearest_decimal(double number, int decimals) {
  double scale = 1;
  for (int i = 0; i < decimals; ++i) scale *= 10;
  const double scaled = number * scale;
  if (!(std::abs(scaled) < 0x1p53)) return number;
  double whole = std::nearbyint(scaled);
  if (std::abs(scaled - whole) == 0.5) {  // The product's own rounding may have made this tie.
    const double lost = std::fma(number, scale, -scaled);
    if (lost != 0) whole = lost > 0 ? std::ceil(scaled) : std::floor(scaled);
  }
  return whole / scale;
}

}  // namespace

FieldValue::FieldValue() = default;
FieldValue::FieldValue(bool flag) : held(flag) {}
FieldValue::FieldValue(int number) : held(number) {}
FieldValue::FieldValue(std::int64_t number) : held(number) {}
FieldValue::FieldValue(double number) : held(number) {}
FieldValue::FieldValue(const char* text) : held(std::string(text)) {}
FieldValue::FieldValue(std::string_view text) : held(std::string(text)) {}
FieldValue::FieldValue(std::string text) : held(std::move(text)) {}
FieldValue::FieldValue(Tensor tensor) : held(std::move(tensor)) {}
FieldValue::FieldValue(FieldList list) : held(std::move(list)) {}
FieldValue::FieldValue(NamedFields fields) : held(std::move(fields)) {}

bool Fields::takes(Shown shown) const {
  if (shown == Shown::kInLines) return form_ != Form::kMessage;
  return shown == Shown::kAlways || form_ != Form::kLine;
}

void Fields::add(std::string_view name, FieldValue value, Shown shown) {
  if (takes(shown)) all_.push_back({std::string(name), std::move(value)});
}

void Fields::add_table(std::string_view name, std::vector<Column> columns) {
  if (form_ == Form::kMessage) return add_arrays(std::move(columns));
  FieldList rows(columns.at(0).values.size());
  for (std::size_t row = 0; row < rows.size(); ++row) rows[row] = take_row(columns, row);
  add(name, std::move(rows));
}

void Fields::add_named_table(std::string_view name, std::vector<Column> columns) {
  if (form_ == Form::kMessage) return add_arrays(std::move(columns));
  const FieldList names = std::move(columns.at(0).values);
  columns.erase(columns.begin());
  NamedFields rows;
  for (std::size_t row = 0; row < names.size(); ++row)
    rows.push_back({std::get<std::string>(names[row].held), take_row(columns, row)});
  add(name, std::move(rows));
}

FieldValue Fields::rounded(std::optional<double> number, int decimals) const {
  if (number && form_ == Form::kLine) return nearest_decimal(*number, decimals);
  return number;
}

FieldValue Fields::corners(const std::optional<Box>& box) const {
  if (!box) return {};
  return list_of(std::array{box->x1, box->y1, box->x2, box->y2},
                 [&](double side) { return rounded(side, 2); });
}

void Fields::add_arrays(std::vector<Column> columns) {
  for (Column& column : columns) add(column.plural, std::move(column.values), column.shown);
}

NamedFields Fields::take_row(std::vector<Column>& columns, std::size_t row) const {
  Fields cells(form_);
  for (Column& column : columns)
    cells.add(column.name, std::move(column.values.at(row)), column.shown);
  return std::move(cells).all();
}

}  // namespace edgert
