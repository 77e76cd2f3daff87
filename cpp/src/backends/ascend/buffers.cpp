#include "backends/ascend/buffers.h"

#include <algorithm>
#include <cstring>

namespace edgert::ascend {

Block Block::on_device(Context& context, std::size_t bytes) {
  const Runtime& acl = context.acl;
  void* data = nullptr;
  bytes = std::max<std::size_t>(bytes, 1);
  acl.check(acl.aclrtMalloc, &data, bytes, kHugePagesFirst);
  return adopt(context, data, bytes);
}

Block Block::for_cpu(Context& context, std::size_t bytes) {
  if (context.shares_memory()) return on_device(context, bytes);
  const Runtime& acl = context.acl;
  void* data = nullptr;
  bytes = std::max<std::size_t>(bytes, 1);
  acl.check(acl.aclrtMallocHost, &data, bytes);
  return {data, bytes,
          context.own(Teardown::kMemory, [&acl, data] { acl.release(acl.aclrtFreeHost, data); })};
}

Block Block::adopt(Context& context, void* data, std::size_t bytes) {
  const Runtime& acl = context.acl;
  return {data, bytes,
          context.own(Teardown::kMemory, [&acl, data] { acl.release(acl.aclrtFree, data); })};
}

// A copy cannot fail through the model's fault, so a failure means that the device is lost.
void Block::upload(const Context& context, const void* from, std::size_t count) const {
  if (count == 0) return;
  if (context.shares_memory()) {
    std::memcpy(data, from, count);
  } else {
    context.acl.check<DeviceError>(context.acl.aclrtMemcpy, data, bytes, from, count,
                                   kHostToDevice);
  }
}

void Block::download(const Context& context, void* to, std::size_t count) const {
  if (count == 0) return;
  if (context.shares_memory()) {
    std::memcpy(to, data, count);
  } else {
    context.acl.check<DeviceError>(context.acl.aclrtMemcpy, to, count, data, count, kDeviceToHost);
  }
}

Dataset::Dataset(Context& context, std::size_t count)
    : context_(context), handle_(context.acl.fetch(context.acl.aclmdlCreateDataset)) {
  const Runtime& acl = context.acl;
  owner_ = context.own(Teardown::kDataset, [&acl, dataset = handle_] {
    acl.release(acl.aclmdlDestroyDataset, dataset);
  });
  for (std::size_t i = 0; i < count; ++i) {
    void* buffer = acl.fetch(acl.aclCreateDataBuffer, nullptr, std::size_t{0});
    const auto destroy = [&acl, buffer] { acl.release(acl.aclDestroyDataBuffer, buffer); };
    entries_.push_back({buffer, context.own(Teardown::kDataset, destroy)});
    acl.check(acl.aclmdlAddDatasetBuffer, handle_, buffer);
  }
}

void Dataset::bind(std::size_t index, void* data, std::size_t bytes) {
  Entry& entry = entries_[index];
  if (entry.data == data && entry.bytes == bytes) return;
  context_.acl.check(context_.acl.aclUpdateDataBuffer, entry.handle, data, bytes);
  entry.data = data;
  entry.bytes = bytes;
}

Block Dataset::take_allocated(std::size_t index) {
  const Runtime& acl = context_.acl;
  Entry& entry = entries_[index];
  entry.data = acl.aclGetDataBufferAddr.call(entry.handle);
  if (entry.data == nullptr) return {};
  entry.bytes = acl.aclGetDataBufferSizeV2.call(entry.handle);
  return Block::adopt(context_, entry.data, entry.bytes);
}

}  // namespace edgert::ascend
