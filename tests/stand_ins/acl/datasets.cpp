// Buffers, datasets and tensor descriptors.
#include <algorithm>

#include "acl/world.h"

using namespace stand_in;
using namespace stand_in::acl;

namespace {

void require_idle(const Call& call, const Buffer* buffer) {
  for (const Dataset* dataset : world().datasets.live) {
    const auto& held = dataset->buffers;
    call.require(dataset->queued == 0 || std::count(held.begin(), held.end(), buffer) == 0,
                 "changed a buffer that queued work uses");
  }
}

// The caller's own, or one that a dataset still lends.
bool check_readable(const Call& call, const TensorDesc* shape) {
  for (const Dataset* dataset : world().datasets.live) {
    for (const auto& [index, lent] : dataset->shapes) {
      if (lent.get() == shape) return true;
    }
  }
  return world().tensor_descs.check(call, shape);
}

}  // namespace

extern "C" {

Buffer* aclCreateDataBuffer(void* data, std::size_t size) {
  Call call(__func__);
  return begin(call) == 0 ? world().buffers.add({data, size}) : nullptr;
}

int aclUpdateDataBuffer(Buffer* buffer, void* data, std::size_t size) {
  Call call(__func__);
  if (const int code = world().buffers.check(call, buffer) ? begin(call) : kBadParameter)
    return code;
  require_idle(call, buffer);
  *buffer = {data, size};
  return 0;
}

int aclDestroyDataBuffer(const Buffer* buffer) {
  Call call(__func__);
  require_idle(call, buffer);
  return released(call, world().buffers.destroy(call, buffer));
}

void* aclGetDataBufferAddr(const Buffer* buffer) {
  const Call call(__func__);
  return world().buffers.check(call, buffer) ? buffer->data : nullptr;
}

std::size_t aclGetDataBufferSizeV2(const Buffer* buffer) {
  Call call(__func__);
  return world().buffers.check(call, buffer) && begin(call) == 0 ? buffer->size : 0;
}

Dataset* aclmdlCreateDataset() {
  Call call(__func__);
  return begin(call) == 0 ? world().datasets.add({}) : nullptr;
}

int aclmdlAddDatasetBuffer(Dataset* dataset, Buffer* buffer) {
  Call call(__func__);
  if (!world().datasets.check(call, dataset) || !world().buffers.check(call, buffer))
    return kBadParameter;
  if (const int code = begin(call)) return code;
  dataset->buffers.push_back(buffer);
  return 0;
}

int aclmdlDestroyDataset(const Dataset* dataset) {
  Call call(__func__);
  const int code = world().datasets.destroy(call, dataset);
  call.require(code != 0 || dataset->queued == 0, "was called with work queued");
  return released(call, code);
}

TensorDesc* aclCreateTensorDesc(int /*type*/, int rank, const std::int64_t* dims, int /*format*/) {
  Call call(__func__);
  return begin(call) == 0 ? world().tensor_descs.add({{dims, dims + rank}}) : nullptr;
}

void aclDestroyTensorDesc(const TensorDesc* shape) {
  const Call call(__func__);
  world().tensor_descs.destroy(call, shape);
}

int aclmdlSetDatasetTensorDesc(Dataset* dataset, TensorDesc* shape, std::size_t index) {
  Call call(__func__);
  if (!world().datasets.check(call, dataset) || !check_readable(call, shape)) return kBadParameter;
  if (const int code = begin(call)) return code;
  if (index >= dataset->buffers.size()) return fail(kBadParameter, "add the buffer first");
  call.require(dataset->queued == 0, "was called with work queued");
  dataset->shapes[index] = std::make_unique<TensorDesc>(*shape);
  return 0;
}

TensorDesc* aclmdlGetDatasetTensorDesc(const Dataset* dataset, std::size_t index) {
  Call call(__func__);
  if (!world().datasets.check(call, dataset) || begin(call) != 0) return nullptr;
  call.require(dataset->queued == 0, "was called before the stream's sync");
  return dataset->shapes.count(index) == 0 ? nullptr : dataset->shapes.at(index).get();
}

std::size_t aclGetTensorDescNumDims(const TensorDesc* shape) {
  Call call(__func__);
  return check_readable(call, shape) && begin(call) == 0 ? shape->dims.size() : SIZE_MAX - 1;
}

int aclGetTensorDescDimV2(const TensorDesc* shape, std::size_t axis, std::int64_t* side) {
  Call call(__func__);
  if (!check_readable(call, shape) || axis >= shape->dims.size()) return kBadParameter;
  if (const int code = begin(call)) return code;
  *side = shape->dims[axis];
  return 0;
}

}  // extern "C"
