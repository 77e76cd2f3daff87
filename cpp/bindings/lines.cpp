// What the commands print. Reports cross as the plain objects that json.dumps takes.
#include "edgert/lines.h"

#include "lines.h"

namespace edgert::python {
namespace {

// A file's name keeps its bytes, whatever they are.
std::string bytes_of_text(py::handle text) {
  for (const char* errors : {"surrogateescape", "backslashreplace"}) {
    PyErr_Clear();
    if (PyObject* bytes = PyUnicode_AsEncodedString(text.ptr(), "utf-8", errors))
      return py::reinterpret_steal<py::bytes>(bytes);
  }
  throw py::error_already_set();
}

py::object text_of_bytes(const std::string& bytes) {
  return py::bytes(bytes).attr("decode")("utf-8", "surrogateescape");
}

FieldValue to_field_value(py::handle object);

FieldList to_field_list(py::handle items) {
  FieldList list;
  for (const py::handle item : items) list.push_back(to_field_value(item));
  return list;
}

NamedFields to_named_fields(const py::dict& entries) {
  NamedFields fields;
  fields.reserve(entries.size());
  for (const auto& [name, value] : entries)
    fields.push_back({bytes_of_text(name), to_field_value(value)});
  return fields;
}

FieldValue to_field_value(py::handle object) {
  if (object.is_none()) return {};
  if (py::isinstance<py::bool_>(object)) return object.cast<bool>();
  if (py::isinstance<py::float_>(object)) return object.cast<double>();
  if (py::isinstance<py::str>(object)) return bytes_of_text(object);
  if (py::isinstance<py::dict>(object)) return to_named_fields(object.cast<py::dict>());
  if (py::isinstance<py::int_>(object)) {
    int overflow = 0;
    const std::int64_t number = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
    return overflow == 0 ? FieldValue(number) : FieldValue(object.cast<double>());
  }
  if (py::isinstance<py::list>(object) || py::isinstance<py::tuple>(object))
    return to_field_list(object);
  throw py::type_error("a report cannot hold " + type_name(object));
}

py::object table_of(const py::iterable& rows) {
  std::vector<FieldList> cells;
  for (const py::handle row : rows) cells.push_back(to_field_list(row));
  return text_of_bytes(table_text(cells));
}

py::tuple inspection_of(const std::filesystem::path& model, const py::dict& keywords) {
  const SessionOptions options = to_session_options(keywords);
  const Inspection found = without_gil([&] { return inspect(model, options); });
  return py::make_tuple(to_dict(found.fields), to_str(found.text), to_str(found.caveat));
}

std::string toml_of(const std::map<std::string, std::optional<double>>& values) {
  dms::Thresholds thresholds;
  for (const auto& [name, value] : values) thresholds.set(name, value);
  return thresholds_text(thresholds);
}

}  // namespace

void bind_lines(py::module_& module) {
  module.def(
      "_to_json",
      [](py::handle value, int indent) { return to_json(to_field_value(value), indent); },
      "value"_a, "indent"_a = 0);
  module.def("_table", table_of, "rows"_a);
  module.def(
      "_answer_line",
      [](const Result& result, const py::str& file) {
        return text_of_bytes(answer_line(result, bytes_of_text(file)));
      },
      "result"_a, "file"_a);
  module.def("_event_name", event_name, "event"_a);
  module.def("_event_lines", event_lines, "judged"_a);
  module.def("_thresholds_text", toml_of, "thresholds"_a);
  module.def(
      "_summary_text",
      [](const py::dict& figures) { return text_of_bytes(summary_text(to_named_fields(figures))); },
      "figures"_a);
  module.def("_inspect", inspection_of, "model"_a, "keywords"_a);
  module.def(
      "_bench_fields",
      [](const Session& session, Int warmup, std::vector<double> seconds) {
        return to_dict(bench_fields(session, warmup, std::move(seconds)));
      },
      "session"_a, "warmup"_a, "seconds"_a);
  module.def(
      "_bench_text",
      [](const py::dict& figures) { return text_of_bytes(bench_text(to_named_fields(figures))); },
      "figures"_a);
  py::class_<DriveCounts>(module, "_DriveCounts", py::is_final())
      .def(py::init())
      .def("add", &DriveCounts::add, "face"_a, "judged"_a)
      .def("to_dict", [](const DriveCounts& counts) { return to_dict(counts.fields()); });
}

}  // namespace edgert::python
