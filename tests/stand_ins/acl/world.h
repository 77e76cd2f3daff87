// AscendCL's state. Settings: `devices=N`, `soc=NAME`, `on_board` (the device run mode), `stub`,
// `shared` (another library has initialised ACL), `delay=MS`, `hang=1`, `never_allocates`.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "harness.h"

namespace stand_in::acl {

constexpr int kBadParameter = 100000;
constexpr int kInternal = 500000;
constexpr int kNoContext = 107002;
constexpr std::uint8_t kPoison = 0xa5;

struct Context {
  int device;
};

struct Memory {
  bool on_device;
  std::size_t size;
  Context* context;
  void* base;          // What was allocated for it.
  std::uint8_t* data;  // Its contents. Beside a card that is not its address, which faults.
  int queued = 0;      // Runs that will use it.
};

struct Buffer {
  void* data;
  std::size_t size;
};

struct TensorDesc {
  Dims dims;
};

struct Dataset {
  std::vector<Buffer*> buffers;
  std::map<std::size_t, std::unique_ptr<TensorDesc>> shapes;
  Dims gear;  // Set for one run.
  int queued = 0;
};

struct Port {
  std::string name;
  int type;
  Dims dims, storage, least, most;
  std::string operation;  // Outputs only, with the input that they come from.
  std::size_t source;
};

struct Model {
  Context* context = nullptr;
  std::vector<Port> inputs, outputs;
  std::string gear_kind;  // "batch", "size", "dims" or nothing.
  std::vector<Dims> gears;
  std::size_t hidden = SIZE_MAX;
  Dims gear;  // The last that was set.
  bool in_use = false;

  bool has_ranges() const;
  // Without a gear: the largest. Negative where a range has no bound.
  Dims input_dims(std::size_t input, Dims chosen = {}) const;
  Dims output_dims(std::size_t output, const Dims& chosen = {}) const;
};

struct Descriptor {
  std::shared_ptr<Model> model;
};

struct Stream {
  Context* context;
  std::vector<std::function<int(Call&, bool)>> queue;  // Each is told whether to fail.
};

// Handles of one kind. Their memory is never reused, so that a stale one is always noticed.
template <typename Item>
class Handles {
 public:
  Item* add(Item item) {
    return *live.insert(all_.emplace_back(std::make_unique<Item>(std::move(item))).get()).first;
  }

  bool check(const Call& call, const Item* item) const {
    return call.require(live.count(const_cast<Item*>(item)) != 0, "was given a dead handle");
  }

  int destroy(const Call& call, const Item* item) {
    return check(call, item) && live.erase(const_cast<Item*>(item)) != 0 ? 0 : kBadParameter;
  }

  std::set<Item*> live;

 private:
  std::vector<std::unique_ptr<Item>> all_;
};

struct World {
  bool initialised = false;
  bool finalised = false;
  std::map<int, int> device_users;
  std::map<int, Context> default_contexts;
  std::map<void*, Memory> memory;
  std::map<std::uint32_t, std::shared_ptr<Model>> models;
  std::uint32_t next_model = 0;
  Handles<Context> contexts;
  Handles<Stream> streams;
  Handles<Buffer> buffers;
  Handles<Dataset> datasets;
  Handles<Descriptor> descriptors;
  Handles<TensorDesc> tensor_descs;
};

World& world();
Context* current_context();  // Null if the thread has none, or it has been destroyed.
// Returns `code`, and leaves `why` for aclGetRecentErrMsg.
int fail(int code, const std::string& why);
// 0, or why a call cannot go on: a stub, an injected failure, or no context where one is needed.
int begin(Call& call, bool needs_context = false);
// For functions that release: they do their work, and then return an injected failure.
int released(Call& call, int code);
void* allocate(bool on_device, std::size_t size);
// Device memory that starts at `data` and holds `size` bytes. Anything else is a violation.
Memory* device_memory(const Call& call, const void* data, std::size_t size);
// The model, if it is loaded in the current context. Otherwise `code` says why not.
Model* find_model(std::uint32_t id, int& code);
std::size_t element_size(int type);

}  // namespace stand_in::acl
