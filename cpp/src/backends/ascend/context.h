#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "backends/ascend/runtime.h"

namespace edgert::ascend {

// The order in which ACL wants things released.
enum class Teardown { kQueuedWork, kDataset, kMemory, kModel, kDescriptor, kStream };

// Releases something when its last copy goes, on whichever thread that is.
using Owner = std::shared_ptr<void>;

// A device, a context on it, and the list of all that lives there, so that a shutdown can release
// it whoever still holds it.
class Context : public std::enable_shared_from_this<Context> {
 public:
  // Throws DeviceUnavailable.
  static std::shared_ptr<Context> open(const Runtime& acl, std::uint32_t device);
  // Waits for the scopes that are open, then releases every context.
  static void close_all() noexcept;

  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  // Makes the context current on this thread, and afterwards puts the caller's own back. Every call
  // into ACL is made within one. Throws DeviceError after a shutdown or a fork.
  class Scope {
   public:
    explicit Scope(const Context& context);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    const Context& context_;
    const Context* outer_;
    void* callers_ = nullptr;
  };

  // Within a scope.
  Owner own(Teardown stage, std::function<void()> release);

  // Puts off every release until the context closes, which first waits for the stream. For when
  // the device may still be using what its owner is done with.
  void hold_everything() { holding_ = true; }

  // True on a board, where the CPU can read and write device memory.
  bool shares_memory() const { return shares_memory_; }

  const Runtime& acl;

 private:
  using Key = std::pair<Teardown, std::uint64_t>;

  explicit Context(const Runtime& runtime) : acl(runtime) {}
  void create(std::int32_t device);
  void release(Key key) noexcept;
  void close() noexcept;

  std::int32_t device_ = -1;
  void* handle_ = nullptr;
  bool shares_memory_ = false;
  bool closed_ = false;  // Guarded by the gate that all contexts share.
  std::mutex mutex_;
  std::map<Key, std::function<void()>> live_;
  std::uint64_t made_ = 0;
  std::atomic<bool> holding_ = false;
};

}  // namespace edgert::ascend
