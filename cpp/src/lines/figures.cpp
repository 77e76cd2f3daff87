#include "lines/figures.h"

#include <algorithm>
#include <iomanip>

#include "base/text.h"
#include "edgert/error.h"
#include "edgert/lines.h"

namespace edgert {
namespace lines {

const FieldValue* find(const NamedFields& fields, std::string_view name) {
  const auto found = std::find_if(fields.begin(), fields.end(),
                                  [&](const Field& field) { return field.name == name; });
  return found == fields.end() ? nullptr : &found->value;
}

const FieldValue& at(const NamedFields& fields, std::string_view name) {
  if (const FieldValue* value = find(fields, name)) return *value;
  throw InvalidInput(concat("the report has no field ", in_quotes(name)));
}

const NamedFields& group_at(const NamedFields& fields, std::string_view name) {
  return group_of(at(fields, name));
}

const NamedFields& group_of(const FieldValue& value) {
  if (const auto* group = std::get_if<NamedFields>(&value.held)) return *group;
  throw InvalidInput(concat("the report has ", to_json(value), " where named fields belong"));
}

double number_of(const FieldValue& value) {
  if (const auto* number = std::get_if<double>(&value.held)) return *number;
  if (const auto* count = std::get_if<int>(&value.held)) return *count;
  if (const auto* count = std::get_if<std::int64_t>(&value.held))
    return static_cast<double>(*count);
  throw InvalidInput(concat("the report has ", to_json(value), " where a number belongs"));
}

std::string text_of(const FieldValue& value) {
  if (const auto* text = std::get_if<std::string>(&value.held)) return *text;
  const auto* number = std::get_if<double>(&value.held);
  return number != nullptr ? fixed(*number, 3) : to_json(value);
}

std::string text_at(const NamedFields& fields, std::string_view name) {
  return text_of(at(fields, name));
}

std::string fixed(double number, int decimals, int width) {
  return concat(std::fixed, std::setprecision(decimals), std::setw(width), number);
}

FieldList time_names() { return {"mean_ms", "p50_ms", "p95_ms", "p99_ms"}; }

FieldList times_of(const NamedFields& stage) {
  return list_of(time_names(), [&](const FieldValue& name) { return at(stage, text_of(name)); });
}

std::string stage_table(const NamedFields& stages) {
  const auto row = [](FieldValue name, FieldValue count, FieldList times) {
    times.insert(times.begin(), {std::move(name), std::move(count)});
    return times;
  };
  Rows rows{row("stage", "count", time_names())};
  for (const bool is_total : {false, true}) {
    for (const auto& [name, stage] : stages) {
      if ((name == "latency") != is_total) continue;
      rows.push_back(row(name, at(group_of(stage), "count"), times_of(group_of(stage))));
    }
  }
  return table_text(rows);
}

}  // namespace lines

std::string table_text(const std::vector<FieldList>& rows) {
  const auto characters = [](const std::string& text) -> std::size_t {
    return std::count_if(text.begin(), text.end(), [](char byte) { return (byte & 0xc0) != 0x80; });
  };
  std::vector<std::size_t> widths(rows.empty() ? 0 : rows.back().size());
  for (const FieldList& row : rows) {
    if (row.size() != widths.size()) throw InvalidInput("a table's rows must be of one length");
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], characters(lines::text_of(row[i])));
  }
  return join(rows, "\n", [&](const FieldList& row) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      std::string cell = lines::text_of(row[i]);
      const bool is_text = std::holds_alternative<std::string>(rows.back()[i].held);
      cell.insert(is_text ? cell.size() : 0, widths[i] - characters(cell), ' ');
      line.append(cell).append("  ");
    }
    return line.substr(0, line.find_last_not_of(" \t\r\n") + 1);
  });
}

}  // namespace edgert
