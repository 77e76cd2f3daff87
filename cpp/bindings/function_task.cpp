#include "function_task.h"

namespace edgert::python {
namespace {

struct PythonDeviceError : DeviceError, PythonError {
  explicit PythonDeviceError(const PythonError& error)
      : DeviceError(error.what()), PythonError(error) {}
};

}  // namespace

std::any FunctionTask::process(const Frame& frame, TaskContext& context) {
  if (++calls_since_read_ == collect_at_) {
    collect_at_ = 2 * collect_at_;
    const TakeGil gil;
    or_park(PyGC_Collect);
  }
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
  if (value != nullptr) return keep_unread(py::reinterpret_steal<py::object>(value));
  const py::error_already_set raised;
  PythonError error(raised);
  error.exception = keep_unread(raised.value());
  if (raised.matches(py::module_::import("edgert._errors").attr("DeviceError")))
    throw PythonDeviceError(error);
  throw PythonError(std::move(error));
}

FunctionTask::Value FunctionTask::keep_unread(py::object object) const {
  const auto destroy = [unread = unread_](const py::object* kept) {
    unread->erase(kept);
    delete kept;
  };
  Value kept(new py::object(std::move(object)), destroy);
  unread_->insert(kept.get());
  return share_held(std::move(kept));
}

int FunctionTask::traverse(visitproc visit, void* arg) const {
  Py_VISIT(function_->ptr());
  for (const py::object* object : *unread_) Py_VISIT(object->ptr());
  return 0;
}

void FunctionTask::note_read(const Result& result) {
  calls_since_read_ = 0;
  if (const Value* value = python_value_in(result)) unread_->erase(value->get());
}

const FunctionTask::Value* python_value_in(const Result& result) {
  try {
    if (result.error) std::rethrow_exception(result.error);
  } catch (const PythonError& error) {
    return &error.exception;  // The result keeps the exception alive.
  } catch (...) {
    return nullptr;
  }
  return std::any_cast<FunctionTask::Value>(&result.value);
}

}  // namespace edgert::python
