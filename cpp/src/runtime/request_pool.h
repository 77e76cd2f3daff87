#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "base/fork.h"

namespace edgert {

// Lends out requests and takes them back, so that device buffers are allocated once. It holds as
// many as were ever in use at the same time.
template <typename Item>
class RequestPool {
 public:
  struct GiveBack {
    RequestPool* pool;

    void operator()(Item* item) const {
      const std::lock_guard lock(pool->mutex_);
      pool->idle_.emplace_back(item);
    }
  };

  // Must not outlive the pool.
  using Loan = std::unique_ptr<Item, GiveBack>;

  // make() returns a std::unique_ptr<Item>, and is called if none is idle.
  template <typename Make>
  Loan borrow(const Make& make) {
    std::unique_lock lock(mutex_);
    if (idle_.empty()) {
      idle_.reserve(++made_);  // So that giving back cannot fail.
      lock.unlock();
      return Loan(make().release(), GiveBack{this});
    }
    Loan loan(idle_.back().release(), GiveBack{this});
    idle_.pop_back();
    return loan;
  }

 private:
  BriefMutex mutex_;
  std::vector<std::unique_ptr<Item>> idle_;
  std::size_t made_ = 0;
};

}  // namespace edgert
