// What the files of Model share.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "backends/frame_writer.h"
#include "edgert/model.h"
#include "runtime/batches.h"
#include "runtime/session_impl.h"

namespace edgert {

class __attribute__((visibility("hidden"))) Model::Impl {
 public:
  // A request, with its buffer for frames.
  struct Slot {
    std::unique_ptr<backends::DeviceRequest> request;
    Session::Impl::Buffers buffers;
    Tensor pictures{};  // That buffer as the writer sees it, which is always with a batch axis.
    std::int64_t batch = 0;
  };
  using Loan = RequestPool<Slot>::Loan;

  struct Item {
    const Frame* frame;
    std::optional<Region> region{};
  };

  Impl(Session opened, const ModelOptions& options, const Recipes& stored);

  // The input's own batch: 1 if it has no such axis, and -1 if that is free.
  std::int64_t fixed_batch() const { return takes_batch(input) ? input.shape[0] : 1; }
  // The batch of one run, when there are `items` to do.
  std::int64_t batch_for(std::int64_t items) const {
    return fixed_batch() > 0 ? fixed_batch() : writer_->batch_for(items);
  }

  Loan borrow(std::int64_t batch);
  void write(const Item& item, const Slot& slot, std::int64_t place) const;
  // The slot's first `items` have been written.
  BatchRun infer(const Slot& slot, std::int64_t items, const NamedTensors& others = {}) const;
  // Throws ModelError if the run had padding, and that cannot be told from its item.
  void check_padding(const BatchRun& run) const;

  // As few runs as it takes, each of at most `most` items unless the model's batch is larger.
  std::vector<BatchRun> run(const std::vector<Item>& items, std::size_t most,
                            const NamedTensors& others = {});
  // Whether the items of a batch get what each would get alone. The first call tries it.
  bool can_batch();

  const Session session;
  const TensorInfo& input;
  const Preprocess preprocess;
  const bool on_device;
  const bool checks_itself;
  const GraphOutputs graph_outputs;

 private:
  enum class Batching { kUntried, kProven, kRefused };

  std::unique_ptr<Slot> new_slot() const;
  void resize(Slot& slot, std::int64_t batch) const;
  std::optional<std::string> why_not_batch() const;
  bool passes_batch_trial() const;
  void refuse_batches(const std::string& why);

  const std::size_t index_;
  std::shared_ptr<const backends::FrameWriter> writer_;
  RequestPool<Slot> slots_;
  // No lock, which a forked child could inherit: threads that race each make the same trial.
  std::atomic<Batching> batching_ = Batching::kUntried;
};

}  // namespace edgert
