// Initialisation, devices, contexts, streams and error text.
#include <algorithm>
#include <utility>

#include "acl/world.h"

namespace stand_in::acl {
namespace {

thread_local Context* current = nullptr;
thread_local std::string unread;

bool is_up() { return world().initialised || settings().has("shared"); }

int check_device(int device) {
  if (device >= 0 && device < settings().number("devices", 1)) return 0;
  return fail(107001, "no such device");
}

int synchronise(Call& call, Stream* stream, std::int32_t timeout) {
  if (!world().streams.check(call, stream)) return kBadParameter;
  if (stream->context != current_context()) return fail(107003, "the stream is another context's");
  if (settings().number("hang") != 0 && !stream->queue.empty()) {
    call.require(timeout > 0, "would wait for ever");
    call.work_for(timeout);
    return fail(507046, "the stream timed out");
  }
  const bool fails = call.fails();
  int code = fails ? fail(507011, "injected failure") : 0;
  for (const auto& run : std::exchange(stream->queue, {})) code = std::max(code, run(call, fails));
  return code;
}

}  // namespace

World& world() {
  static auto& instance = *new World();
  return instance;
}

Context* current_context() {
  for (auto& [device, context] : world().default_contexts) {
    if (&context == current) return current;
  }
  return world().contexts.live.count(current) != 0 ? current : nullptr;
}

int fail(int code, const std::string& why) {
  unread += "E" + std::to_string(code) + ": " + why + "\n";
  return code;
}

int begin(Call& call, bool needs_context) {
  if (!call.require(is_up(), "was called before aclInit or after aclFinalize")) return 100001;
  if (needs_context && current_context() == nullptr) return fail(kNoContext, "no context");
  return call.fails() ? fail(kInternal, "injected failure") : 0;
}

int released(Call& call, int code) { return code != 0 ? code : begin(call); }

}  // namespace stand_in::acl

using namespace stand_in;
using namespace stand_in::acl;

void stand_in::reset_world() {
  world() = World();
  current = nullptr;
  unread.clear();
}

std::string stand_in::leftovers() {
  const World& now = world();
  const std::map<std::string, std::size_t> counts{
      {"devices", now.device_users.size()},    {"contexts", now.contexts.live.size()},
      {"streams", now.streams.live.size()},    {"memory", now.memory.size()},
      {"buffers", now.buffers.live.size()},    {"datasets", now.datasets.live.size()},
      {"models", now.models.size()},           {"descriptors", now.descriptors.live.size()},
      {"shapes", now.tensor_descs.live.size()}};
  std::string text;
  for (const auto& [kind, count] : counts) {
    if (count != 0) text += "left: " + std::to_string(count) + " " + kind + "\n";
  }
  return text;
}

extern "C" {

int aclInit(const char* configuration) {
  Call call(__func__);
  call.require(configuration == nullptr, "was given a configuration");
  if (settings().has("stub")) return 100039;
  const bool only_once = !exports("aclGetRecentErrMsg");
  if (is_up() || (only_once && world().finalised)) return fail(100002, "initialised already");
  if (call.fails()) return fail(kInternal, "injected failure");
  world().initialised = true;
  return 0;
}

int aclFinalize() {
  Call call(__func__);
  call.require(!settings().has("shared"), "ended ACL for the library that had initialised it");
  call.require(leftovers().empty(), "was called with resources " + leftovers());
  if (!std::exchange(world().initialised, false)) return 100037;
  world().finalised = true;
  return call.fails() ? kInternal : 0;
}

int aclrtGetVersion(std::int32_t* major, std::int32_t* minor, std::int32_t* patch) {
  Call call(__func__);
  *major = 1;
  *minor = exports("aclGetRecentErrMsg") ? 16 : 0;
  *patch = 0;
  return begin(call);
}

const char* aclGetRecentErrMsg() {
  Call call(__func__);
  thread_local std::string last;
  last = std::exchange(unread, "");
  return last.empty() || call.fails() ? nullptr : last.c_str();
}

const char* aclrtGetSocName() {
  Call call(__func__);
  thread_local std::string name;
  name = settings().text("soc", "Ascend310P3");
  return begin(call) == 0 ? name.c_str() : nullptr;
}

int aclrtGetDeviceCount(std::uint32_t* count) {
  Call call(__func__);
  if (const int code = begin(call)) return code;
  *count = settings().number("devices", 1);
  return *count == 0 ? fail(207004, "no device") : 0;
}

int aclrtSetDevice(std::int32_t device) {
  Call call(__func__);
  if (const int code = std::max(begin(call), check_device(device))) return code;
  ++world().device_users[device];
  current = &(world().default_contexts[device] = {device});
  return 0;
}

int aclrtResetDevice(std::int32_t device) {
  Call call(__func__);
  if (!call.require(world().device_users.count(device) != 0, "has no aclrtSetDevice"))
    return 107001;
  if (--world().device_users[device] == 0) {
    world().device_users.erase(device);
    world().default_contexts.erase(device);
    for (const Context* context : world().contexts.live)
      call.require(context->device != device, "released a device that has a context");
  }
  return released(call, 0);
}

int aclrtGetRunMode(int* mode) {
  Call call(__func__);
  *mode = settings().has("on_board") ? 0 : 1;
  return begin(call);
}

int aclrtCreateContext(Context** context, std::int32_t device) {
  Call call(__func__);
  if (const int code = std::max(begin(call), check_device(device))) return code;
  current = *context = world().contexts.add({device});
  return 0;
}

int aclrtDestroyContext(Context* context) {
  Call call(__func__);
  const char* why = "destroyed a context that still has resources";
  for (const Stream* stream : world().streams.live) call.require(stream->context != context, why);
  for (const auto& [id, model] : world().models) call.require(model->context != context, why);
  for (const auto& [address, block] : world().memory) call.require(block.context != context, why);
  return released(call, world().contexts.destroy(call, context));
}

int aclrtSetCurrentContext(Context* context) {
  Call call(__func__);
  if (const int code = begin(call)) return code;
  current = context;
  return call.require(current_context() != nullptr, "was given a dead context") ? 0 : kNoContext;
}

int aclrtGetCurrentContext(Context** context) {
  Call call(__func__);
  if (const int code = begin(call, /*needs_context=*/true)) return code;
  *context = current;
  return 0;
}

int aclrtCreateStream(Stream** stream) {
  Call call(__func__);
  if (const int code = begin(call, /*needs_context=*/true)) return code;
  *stream = world().streams.add({current, {}});
  return 0;
}

int aclrtDestroyStream(Stream* stream) {
  Call call(__func__);
  if (!world().streams.check(call, stream)) return kBadParameter;
  if (stream->context != current_context()) return fail(107003, "the stream is another context's");
  call.require(stream->queue.empty(), "was called with work queued");
  return released(call, world().streams.destroy(call, stream));
}

int aclrtSynchronizeStream(Stream* stream) {
  Call call(__func__);
  return synchronise(call, stream, -1);
}

int aclrtSynchronizeStreamWithTimeout(Stream* stream, std::int32_t milliseconds) {
  Call call(__func__);
  return synchronise(call, stream, milliseconds);
}

}  // extern "C"
