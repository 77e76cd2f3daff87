#pragma once

#include <memory>

#include "edgert/process.h"

namespace edgert::preprocess {

// Threads that sleep until one frame is shared out among them.
class WorkerPool {
 public:
  explicit WorkerPool(int helpers);
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  ~WorkerPool();

  // Calls body(part) for each part in 0 to `parts` and returns when all are done. The caller takes
  // parts too, and all of them if the pool is busy or was left behind by fork().
  template <typename Body>
  void run(int parts, const Body& body) {
    run(parts, &body,
        [](const void* erased, int part) { (*static_cast<const Body*>(erased))(part); });
  }

 private:
  struct State;
  using Call = void (*)(const void* body, int part);

  void run(int parts, const void* body, Call call);

  std::unique_ptr<State> state_;
  ForkDetector process_;
};

}  // namespace edgert::preprocess
