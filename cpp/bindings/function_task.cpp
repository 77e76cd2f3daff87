#include "function_task.h"

namespace edgert::python {
namespace {

struct PythonDeviceError : DeviceError, PythonError {
  explicit PythonDeviceError(const PythonError& error)
      : DeviceError(error.what()), PythonError(error) {}
};

}  // namespace

std::any FunctionTask::process(const Frame& frame, TaskContext& context) {
  return context.timed("task", [&] {
    const TakeGil gil;
    or_park(release_pending);
    return call(frame);
  });
}

FunctionTask::Value FunctionTask::call(const Frame& frame) const {
  const py::object function = *function_;  // Its own reference, since the call may forget().
  if (!function) return share<py::object>(py::none());
  const py::object argument = py::cast(frame, py::return_value_policy::copy);
  PyObject* value = or_park([&] { return PyObject_CallOneArg(function.ptr(), argument.ptr()); });
  if (value != nullptr) return share(py::reinterpret_steal<py::object>(value));
  const py::error_already_set raised;
  if (raised.matches(py::module_::import("edgert._errors").attr("DeviceError")))
    throw PythonDeviceError(PythonError(raised));
  throw PythonError(raised);
}

}  // namespace edgert::python
