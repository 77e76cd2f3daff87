// Reading a report's fields, and the parts that the texts of several reports share.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "edgert/fields.h"
#include "edgert/session.h"

namespace edgert::lines {

using Rows = std::vector<FieldList>;

// Null if there is no such field.
const FieldValue* find(const NamedFields& fields, std::string_view name);
// These throw InvalidInput for a field that is missing, or is of another type.
const FieldValue& at(const NamedFields& fields, std::string_view name);
const NamedFields& group_at(const NamedFields& fields, std::string_view name);
const NamedFields& group_of(const FieldValue& value);
double number_of(const FieldValue& value);

// Text as it is, and a number that is not whole with three decimals.
std::string text_of(const FieldValue& value);
std::string text_at(const NamedFields& fields, std::string_view name);
// With spaces before it up to `width`.
std::string fixed(double number, int decimals, int width = 0);

// The names of a stage's times, and `stage`'s values of them.
FieldList time_names();
FieldList times_of(const NamedFields& stage);
std::string stage_table(const NamedFields& stages);

// What runs a session's nodes, and where; and those fields as rows.
NamedFields placement_fields(const Session& session);
Rows placement_rows(const NamedFields& fields);

}  // namespace edgert::lines
