#pragma once

#include "convert.h"

namespace edgert::python {

// A Python function of a frame: the only kind of task for which a worker takes the GIL.
class FunctionTask final : public Task {
 public:
  using Value = std::shared_ptr<py::object>;

  explicit FunctionTask(py::object function) : function_(share(std::move(function))) {}

  std::any process(const Frame& frame, TaskContext& context) override;

  // These two need the GIL.
  py::handle function() const { return *function_; }
  // Lets go of the function, for a stream whose results nobody will read any more.
  void forget() { *function_ = py::object(); }

 private:
  Value call(const Frame& frame) const;

  Value function_;
};

// For the collector, which can see an object before pybind11 has given it a place for its value.
template <typename Value>
Value* value_of(PyObject* self) {
  auto* instance = reinterpret_cast<py::detail::instance*>(self);
  if (!instance->simple_layout || !instance->simple_holder_constructed) return nullptr;
  return static_cast<Value*>(instance->simple_value_holder[0]);
}

}  // namespace edgert::python
