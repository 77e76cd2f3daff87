#pragma once

#include <atomic>
#include <set>

#include "convert.h"

namespace edgert::python {

// A Python function of a frame: the only kind of task for which a worker takes the GIL.
class FunctionTask final : public Task {
 public:
  using Value = std::shared_ptr<py::object>;

  explicit FunctionTask(py::object function) : function_(share(std::move(function))) {}

  std::any process(const Frame& frame, TaskContext& context) override;

  // For a stream that feeds itself. While its results go unread, the garbage collector is run
  // between frames, ever more rarely: during a call, the function's own frame keeps it alive, so an
  // abandoned stream that is always busy would never be found.
  void collect_while_unread() { collect_at_ = kFirstCollection; }

  // These three need the GIL.
  // Shows the collector the function and what unread results hold, which may refer to the stream.
  int traverse(visitproc visit, void* arg) const;
  // The result has left the stream, and shows the collector what it holds by itself.
  void note_read(const Result& result);
  // Lets go of the function, for a stream whose results nobody will read any more.
  void forget() { *function_ = py::object(); }

 private:
  using Unread = std::set<const py::object*>;  // Guarded by the GIL.

  static constexpr std::int64_t kFirstCollection = 16;  // More than a stream keeps for its reader.

  Value call(const Frame& frame) const;
  Value keep_unread(py::object object) const;

  Value function_;
  std::shared_ptr<Unread> unread_ = std::make_shared<Unread>();
  std::atomic<std::int64_t> calls_since_read_ = 0;
  std::atomic<std::int64_t> collect_at_ = 0;  // Of that count. 0 is never.
};

// The value or the exception of a FunctionTask's result. Null for any other.
const FunctionTask::Value* python_value_in(const Result& result);

// For the collector, which can see an object before pybind11 has given it a place for its value.
template <typename Value>
Value* value_of(PyObject* self) {
  auto* instance = reinterpret_cast<py::detail::instance*>(self);
  if (!instance->simple_layout || !instance->simple_holder_constructed) return nullptr;
  return static_cast<Value*>(instance->simple_value_holder[0]);
}

}  // namespace edgert::python
