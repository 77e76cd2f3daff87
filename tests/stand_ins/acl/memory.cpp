// Device memory, pinned memory and copies.
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "acl/world.h"

namespace stand_in::acl {
namespace {

constexpr std::size_t kGuardBytes = 32;

int allocate_for(Call& call, void** address, bool on_device, std::size_t size) {
  if (const int code = begin(call, /*needs_context=*/true)) return code;
  if (size == 0) return fail(kBadParameter, "the size is 0");
  *address = allocate(on_device, size);
  return 0;
}

int release(Call& call, void* address, bool on_device) {
  if (address == nullptr) return fail(kBadParameter, "the address is null");
  if (current_context() == nullptr) return fail(kNoContext, "no context");
  const auto found = world().memory.find(address);
  if (!call.require(found != world().memory.end() && found->second.on_device == on_device,
                    "was given memory that is not its to free"))
    return kBadParameter;
  const Memory& block = found->second;
  call.require(block.queued == 0, "freed memory that queued work uses");
  call.require(std::count(block.data + block.size, block.data + block.size + kGuardBytes,
                          kPoison) == kGuardBytes,
               "found that the block had been overrun");
  if (address != block.data) munmap(address, block.size);
  std::free(block.base);
  world().memory.erase(found);
  return released(call, 0);
}

bool is_device_address(const void* address) {
  const auto found = world().memory.find(const_cast<void*>(address));
  return found != world().memory.end() && found->second.on_device;
}

}  // namespace

void* allocate(bool on_device, std::size_t size) {
  const bool on_board = settings().has("on_board");
  const std::size_t misalignment = on_board && !on_device ? 8 : 0;
  void* base = std::aligned_alloc(64, (misalignment + size + kGuardBytes + 63) / 64 * 64);
  std::uint8_t* data = static_cast<std::uint8_t*>(base) + misalignment;
  std::memset(data, kPoison, size + kGuardBytes);
  void* address = data;
  if (on_device && !on_board)
    address = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  world().memory[address] = {on_device, size, current_context(), base, data};
  return address;
}

Memory* device_memory(const Call& call, const void* data, std::size_t size) {
  if (!call.require(is_device_address(data), "was given no live device memory")) return nullptr;
  Memory& block = world().memory.at(const_cast<void*>(data));
  return call.require(size <= block.size, "would overrun device memory") ? &block : nullptr;
}

}  // namespace stand_in::acl

using namespace stand_in;
using namespace stand_in::acl;

extern "C" {

int aclrtMalloc(void** address, std::size_t size, int policy) {
  Call call(__func__);
  call.require(policy >= 0 && policy <= 2, "was given an unknown policy");
  return allocate_for(call, address, /*on_device=*/true, size);
}

int aclrtMallocHost(void** address, std::size_t size) {
  Call call(__func__);
  return allocate_for(call, address, /*on_device=*/false, size);
}

int aclrtFree(void* address) {
  Call call(__func__);
  return release(call, address, /*on_device=*/true);
}

int aclrtFreeHost(void* address) {
  Call call(__func__);
  return release(call, address, /*on_device=*/false);
}

int aclrtMemcpy(void* to, std::size_t room, const void* from, std::size_t count, int kind) {
  Call call(__func__);
  if (const int code = begin(call, /*needs_context=*/true)) return code;
  if (count == 0 || count > room) return fail(kBadParameter, "the count does not fit");
  const bool uploads = kind == 1;
  if (!call.require((uploads || kind == 2) && !is_device_address(uploads ? from : to),
                    "has the wrong kind"))
    return kBadParameter;
  const Memory* block = device_memory(call, uploads ? to : from, uploads ? room : count);
  if (block == nullptr) return kBadParameter;
  call.require(block->queued == 0, "touched memory that queued work uses");
  std::memcpy(uploads ? block->data : to, uploads ? from : block->data, count);
  return 0;
}

}  // extern "C"
