// Memory and datasets. Every call here needs a Context::Scope.
#pragma once

#include <memory>
#include <vector>

#include "backends/ascend/context.h"

namespace edgert::ascend {

// Copies share the memory, and keep its context alive.
struct Block {
  static Block on_device(Context& context, std::size_t bytes);
  // What the CPU can write and the device then reads soonest: device memory on a board, and pinned
  // memory beside a card.
  static Block for_cpu(Context& context, std::size_t bytes);
  // Takes over device memory that ACL has allocated.
  static Block adopt(Context& context, void* data, std::size_t bytes);

  void upload(const Context& context, const void* from, std::size_t count) const;
  void download(const Context& context, void* to, std::size_t count) const;

  void* data = nullptr;
  std::size_t bytes = 0;
  Owner owner;
};

// The list of device buffers on one side of a run. It does not own their memory.
class Dataset {
 public:
  Dataset(Context& context, std::size_t count);

  void* handle() const { return handle_; }
  void bind(std::size_t index, void* data, std::size_t bytes);
  // What ACL has allocated for an entry that was bound to nothing, if anything.
  Block take_allocated(std::size_t index);

 private:
  struct Entry {
    void* handle;
    Owner owner;
    void* data = nullptr;
    std::size_t bytes = 0;
  };

  Context& context_;
  std::vector<Entry> entries_;
  void* handle_;
  Owner owner_;
};

}  // namespace edgert::ascend
