// Living beside the interpreter: releasing the GIL, and letting go of Python objects without it.
#pragma once

#include <pybind11/pybind11.h>

#include <memory>
#include <utility>

namespace edgert::python {

// Releases the GIL for its lifetime. pybind11's own guard aborts the process when a daemon thread
// wakes during interpreter shutdown; this one parks the thread instead.
class ReleaseGil {
 public:
  ReleaseGil() : state_(PyEval_SaveThread()) {}
  ReleaseGil(const ReleaseGil&) = delete;
  ReleaseGil& operator=(const ReleaseGil&) = delete;
  ~ReleaseGil();

 private:
  PyThreadState* state_;
};

template <typename Work>
auto without_gil(const Work& work) {
  const ReleaseGil released;
  return work();
}

// Destroys `held` now if this thread has the GIL, and otherwise when one next takes it back.
void release_with_gil(std::shared_ptr<void> held);
// Destroys what release_with_gil() has put off. Needs the GIL.
void release_pending();

// Shares a value that holds Python references with threads that never take the GIL.
template <typename Value>
std::shared_ptr<Value> share(Value value) {
  auto held = std::make_shared<Value>(std::move(value));
  Value* address = held.get();
  return {address, [held = std::move(held)](Value*) mutable { release_with_gil(std::move(held)); }};
}

}  // namespace edgert::python
