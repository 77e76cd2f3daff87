#pragma once

#include <sys/eventfd.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "edgert/error.h"

namespace edgert::streaming {

// A flag that poll(2) can watch. It takes no descriptor until one is asked for.
class ReadyFlag {
 public:
  ReadyFlag() = default;
  ReadyFlag(const ReadyFlag&) = delete;
  ReadyFlag& operator=(const ReadyFlag&) = delete;
  ~ReadyFlag() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  int descriptor() {
    if (descriptor_ < 0) descriptor_ = eventfd(ready_ ? 1 : 0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (descriptor_ >= 0) return descriptor_;
    throw Error("stream: cannot make a descriptor: " + std::generic_category().message(errno));
  }

  void set(bool ready) {
    if (ready == ready_) return;
    ready_ = ready;
    if (descriptor_ < 0) return;
    eventfd_t count = 1;
    ready ? eventfd_write(descriptor_, count) : eventfd_read(descriptor_, &count);
  }

 private:
  int descriptor_ = -1;
  bool ready_ = false;
};

}  // namespace edgert::streaming
