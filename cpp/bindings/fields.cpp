// Fields as the plain Python objects that json.dumps takes.
#include "convert.h"

namespace edgert::python {
namespace {

struct ToPython {
  py::object operator()(std::monostate /*null*/) const { return py::none(); }
  py::object operator()(bool flag) const { return py::bool_(flag); }
  py::object operator()(int number) const { return py::int_(number); }
  py::object operator()(std::int64_t number) const { return py::int_(number); }
  py::object operator()(double number) const { return py::float_(number); }
  py::object operator()(const std::string& text) const { return to_str(text); }
  py::object operator()(const Tensor& tensor) const { return to_array(tensor); }
  py::object operator()(const NamedFields& fields) const { return to_dict(fields); }
  py::object operator()(const FieldList& values) const {
    py::list list(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) list[i] = std::visit(*this, values[i].held);
    return std::move(list);
  }
};

}  // namespace

py::dict to_dict(const NamedFields& fields) {
  py::dict dict;
  for (const auto& [name, value] : fields) dict[to_str(name)] = std::visit(ToPython(), value.held);
  return dict;
}

}  // namespace edgert::python
