#include "backends/ascend/context.h"

#include <condition_variable>
#include <set>

#include "base/text.h"

namespace edgert::ascend {
namespace {

// Keeps a shutdown apart from all other work.
struct Gate {
  std::mutex mutex;
  std::condition_variable emptied;
  std::set<Context*> contexts;
  int scopes = 0;
  const ForkDetector process;  // A forked child inherits scopes that will never close.

  void leave() {
    const std::lock_guard lock(mutex);
    if (--scopes == 0) emptied.notify_all();
  }
};

// Never destroyed: a thread may still be running a model while the process exits.
Gate& gate() {
  static auto& instance = *new Gate();
  return instance;
}

thread_local const Context* entered = nullptr;
// ACL cannot leave a thread without a context, so ours stays current on a thread that had none.
// Another thread may destroy it, so it must not be taken for the caller's and put back.
thread_local void* left_current = nullptr;

void* callers_context(const Runtime& acl) {
  void* current = nullptr;
  if (acl.aclrtGetCurrentContext.call(&current) == 0)
    return current == left_current ? nullptr : current;
  acl.forget_failure();
  return nullptr;
}

void put_back(const Runtime& acl, void* callers, void* ours) {
  left_current = callers == nullptr ? ours : nullptr;
  if (callers != nullptr) acl.release(acl.aclrtSetCurrentContext, callers);
}

}  // namespace

std::shared_ptr<Context> Context::open(const Runtime& acl, std::uint32_t device) {
  if (const std::uint32_t count = acl.device_count(); device >= count) {
    throw DeviceUnavailable(
        concat("there is no device ascend:", device, "; the highest is ascend:", count - 1));
  }
  std::shared_ptr<Context> context(new Context(acl));
  const std::lock_guard lock(gate().mutex);
  gate().contexts.insert(context.get());
  void* callers = callers_context(acl);
  try {
    context->create(static_cast<std::int32_t>(device));
  } catch (...) {
    put_back(acl, callers, context->handle_);
    context->close();
    throw;
  }
  put_back(acl, callers, context->handle_);
  return context;
}

void Context::create(std::int32_t device) {
  acl.check<DeviceUnavailable>(acl.aclrtSetDevice, device);
  device_ = device;
  acl.check<DeviceUnavailable>(acl.aclrtCreateContext, &handle_, device);
  int mode = 0;
  acl.check<DeviceUnavailable>(acl.aclrtGetRunMode, &mode);
  shares_memory_ = mode == kRunsOnDevice;
}

Context::~Context() {
  if (acl.forked()) return;
  const std::lock_guard lock(gate().mutex);
  close();
  gate().contexts.erase(this);
}

void Context::close_all() noexcept {
  if (gate().process.forked()) return;
  std::unique_lock lock(gate().mutex);
  for (Context* context : gate().contexts) context->closed_ = true;
  gate().emptied.wait(lock, [] { return gate().scopes == 0; });
  for (Context* context : gate().contexts) context->close();
}

// With the gate locked, and no scope open on this context.
void Context::close() noexcept {
  closed_ = true;
  if (device_ < 0) return;
  void* callers = handle_ == nullptr ? nullptr : callers_context(acl);
  if (handle_ != nullptr) {
    // Nothing can be released without it, so it is worth a second try.
    if (!acl.attempt(acl.aclrtSetCurrentContext, handle_).empty())
      acl.release(acl.aclrtSetCurrentContext, handle_);
    for (const auto& [key, release] : std::exchange(live_, {})) release();
    acl.release(acl.aclrtDestroyContext, handle_);
  }
  acl.release(acl.aclrtResetDevice, std::exchange(device_, -1));
  put_back(acl, callers == std::exchange(handle_, nullptr) ? nullptr : callers, nullptr);
}

Context::Scope::Scope(const Context& context) : context_(context), outer_(entered) {
  if (outer_ == &context) return;
  const Runtime& acl = context.acl;
  if (acl.forked()) {
    throw DeviceError("this Ascend session was left behind by fork(); use the spawn start method");
  }
  {
    const std::lock_guard lock(gate().mutex);
    if (context.closed_) throw DeviceError("this Ascend session was closed by shutdown_devices()");
    ++gate().scopes;
  }
  try {
    callers_ = callers_context(acl);
    acl.check<DeviceError>(acl.aclrtSetCurrentContext, context.handle_);
  } catch (...) {
    gate().leave();
    throw;
  }
  entered = &context;
}

Context::Scope::~Scope() {
  if (outer_ == &context_) return;
  entered = outer_;
  put_back(context_.acl, callers_, context_.handle_);
  gate().leave();
}

Owner Context::own(Teardown stage, std::function<void()> release) {
  const std::lock_guard lock(mutex_);
  const Key key{stage, made_++};
  live_.emplace(key, std::move(release));
  return {this, [self = shared_from_this(), key](void* /*context*/) { self->release(key); }};
}

void Context::release(Key key) noexcept {
  if (holding_) return;
  try {
    const Scope scope(*this);
    std::unique_lock lock(mutex_);
    auto entry = live_.extract(key);
    lock.unlock();
    entry.mapped()();
  } catch (const DeviceError&) {
    hold_everything();  // What comes later in the teardown may depend on this.
  }
}

}  // namespace edgert::ascend
