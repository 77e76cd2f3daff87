// A child of fork() inherits every lock as it stood, but not the thread that would release it. So
// fork() waits here until no other thread holds one of ours, or is inside a vendor's runtime.
#pragma once

#include <mutex>
#include <new>

#include "edgert/process.h"

namespace edgert {

// Marks work that may be long, such as any call into a runtime. fork() lets it end, and holds new
// work back meanwhile. Guards may nest. Their work must never wait for Python's GIL, which the
// forking thread holds.
class ForkGuard {
 public:
  // Throws DeviceError if fork_cut_work_short().
  ForkGuard();
  // For a destructor, which asks fork_cut_work_short() itself.
  explicit ForkGuard(std::nothrow_t /*tag*/) noexcept;
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;
  ~ForkGuard();
};

// True in the child of a fork() that tired of waiting for guarded work. No runtime may be entered
// there, not even to release something.
bool fork_cut_work_short() noexcept;

// For a moment's bookkeeping, during which no other lock and no ForkGuard is taken. fork() always
// waits for it, so it is free in every child.
class BriefMutex {
 public:
  void lock();
  void unlock() noexcept;

 private:
  std::mutex mutex_;
};

// A child that is forked while one exists ends without the exit handlers that it inherits: exit()
// only flushes its streams. A device's library joins threads in those handlers, which a child
// lacks.
class OpenDeviceMark {
 public:
  OpenDeviceMark() noexcept;
  OpenDeviceMark(const OpenDeviceMark&) = delete;
  OpenDeviceMark& operator=(const OpenDeviceMark&) = delete;
  ~OpenDeviceMark();
};

}  // namespace edgert
