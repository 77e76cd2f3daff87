// Living beside the interpreter: releasing the GIL, and letting go of Python objects without it.
#pragma once

#include <pybind11/pybind11.h>
#include <unistd.h>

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
// Destroys what release_with_gil() has put off, and delivers the log. Needs the GIL.
void release_pending();

// For calls that may take the GIL. Once the interpreter is ending, they end the thread with
// pthread_exit, whose unwinding would drop Python objects without the GIL; this parks it instead.
template <typename Call>
auto or_park(const Call& call) {
  try {
    return call();
  } catch (...) {
    while (true) pause();
  }
}

// Takes the GIL on a thread that Python did not start, for its lifetime.
class TakeGil {
 public:
  TakeGil() : state_(or_park(PyGILState_Ensure)) {}
  TakeGil(const TakeGil&) = delete;
  TakeGil& operator=(const TakeGil&) = delete;
  ~TakeGil() {
    or_park([&] { PyGILState_Release(state_); });
  }

 private:
  PyGILState_STATE state_;
};

// Shares a value that holds Python references with threads that never take the GIL.
template <typename Value>
std::shared_ptr<Value> share_held(std::shared_ptr<Value> held) {
  Value* address = held.get();
  return {address, [held = std::move(held)](Value*) mutable { release_with_gil(std::move(held)); }};
}

template <typename Value>
std::shared_ptr<Value> share(Value value) {
  return share_held(std::make_shared<Value>(std::move(value)));
}

}  // namespace edgert::python
