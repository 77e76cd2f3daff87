#include "gil.h"

#include <pthread.h>

#include <atomic>
#include <mutex>
#include <vector>

#include "log.h"

namespace edgert::python {
namespace {

struct Pending {
  std::mutex mutex;
  std::vector<std::shared_ptr<void>> objects;
  std::atomic<bool> any = false;
};

// NOLINTBEGIN(bugprone-throwing-static-initialization): without a few bytes, no module loads.
// Never destroyed, since there is no interpreter left by then.
Pending* pending = new Pending();

// A child may have inherited its mutex locked, so it starts afresh.
[[maybe_unused]] const int kRenewsPending =
    pthread_atfork(nullptr, nullptr, [] { pending = new Pending(); });
// NOLINTEND(bugprone-throwing-static-initialization)

}  // namespace

ReleaseGil::~ReleaseGil() {
  or_park([&] {
    PyEval_RestoreThread(state_);
    release_pending();
  });
}

void release_with_gil(std::shared_ptr<void> held) {
  if (Py_IsInitialized() != 0 && PyGILState_Check() != 0) return;
  const std::lock_guard lock(pending->mutex);
  pending->objects.push_back(std::move(held));
  pending->any = true;
}

void release_pending() {
  deliver_log();
  if (!pending->any) return;
  std::vector<std::shared_ptr<void>> objects;  // Destroyed after the lock is released.
  const std::lock_guard lock(pending->mutex);
  objects.swap(pending->objects);
  pending->any = false;
}

}  // namespace edgert::python
