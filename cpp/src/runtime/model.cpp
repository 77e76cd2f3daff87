#include "edgert/model.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "backends/frame_writer.h"
#include "backends/registry.h"
#include "base/fork.h"
#include "base/text.h"
#include "edgert/error.h"
#include "runtime/session_impl.h"

namespace edgert {
namespace {

// What a caller has passed. A list has a first axis in the outputs, even if it holds one item.
enum class Given { kOne, kList };

const TensorInfo& choose_input(const Session& session, const std::string& name,
                               const Recipes& stored) {
  const std::vector<TensorInfo>& inputs = session.inputs();
  std::vector<const TensorInfo*> candidates;
  for (const TensorInfo& input : inputs) {
    const bool likely = stored.empty() ? inputs.size() == 1 || input.shape.size() == 4
                                       : stored.count(input.name) != 0;
    if (name.empty() ? likely : input.name == name) candidates.push_back(&input);
  }
  if (candidates.size() == 1) return *candidates[0];
  throw InvalidInput(
      concat(name.empty() ? "cannot tell which input takes the frame"
                          : concat("there is no input ", in_quotes(name)),
             "; set `input` to one of: ", join(inputs, ", ", [](const TensorInfo& input) {
               return concat(in_quotes(input.name), " ", input.describe());
             })));
}

Recipe choose_recipe(const Session& session, const TensorInfo& input, const Recipes& stored,
                     const ModelOptions& options) {
  if (options.recipe) return *options.recipe;
  if (const auto found = stored.find(input.name); found != stored.end()) return found->second;
  throw ModelError(concat(session.path().string(), " carries no recipe for input ",
                          in_quotes(input.name),
                          ". Give the one that it was trained with as preprocess, for example "
                          "'color=rgb scale=1/255 mean=0.485,0.456,0.406 std=0.229,0.224,0.225'"));
}

// The first `items` of the runs' outputs, joined along the first axis. Each run had `batch` items.
Tensor join_runs(const std::vector<NamedTensors>& runs, std::size_t output, std::int64_t batch,
                 std::int64_t items) {
  const auto& [name, first] = runs[0][output];
  Shape shape = first.shape();
  const bool batched = !shape.empty() && shape[0] == batch;
  const bool same_shapes = std::all_of(runs.begin(), runs.end(), [&](const NamedTensors& run) {
    return run[output].tensor.shape() == shape;
  });
  if (!same_shapes || (!batched && batch != 1)) {
    throw ModelError(concat("output ", in_quotes(name), ", ", to_string(shape),
                            ", does not hold one equal item for each input, so the model cannot "
                            "run as a batch of ",
                            items));
  }
  if (!batched) shape.insert(shape.begin(), 1);
  shape[0] = items;
  Tensor joined(first.dtype(), shape);
  auto* to = static_cast<char*>(joined.data());
  for (std::size_t run = 0, done = 0; done < joined.bytes(); ++run, done += first.bytes()) {
    std::memcpy(to + done, runs[run][output].tensor.data(),
                std::min(first.bytes(), joined.bytes() - done));
  }
  return joined;
}

NamedTensors no_items(const std::vector<TensorInfo>& outputs, std::int64_t batch) {
  NamedTensors empty;
  for (const TensorInfo& output : outputs) {
    Shape shape = output.shape;
    if (shape.empty() || (shape[0] >= 0 && shape[0] != batch)) shape.insert(shape.begin(), 0);
    std::replace(shape.begin(), shape.end(), -1, 0);
    shape[0] = 0;
    empty.push_back({output.name, Tensor(output.dtype, shape)});
  }
  return empty;
}

}  // namespace

class Model::Impl {
 public:
  // A request, with its buffer for frames.
  struct Slot {
    std::unique_ptr<backends::DeviceRequest> request;
    Session::Impl::Buffers buffers;
    std::int64_t batch = 0;
  };
  using Loan = RequestPool<Slot>::Loan;

  Impl(Session opened, const ModelOptions& options, const Recipes& stored)
      : session(std::move(opened)),
        input(choose_input(session, options.input, stored)),
        preprocess(fit_recipe(choose_recipe(session, input, stored, options), input),
                   options.preprocess),
        on_device(options.on_device),
        index_(&input - session.inputs().data()),
        writer_(session.impl_->device->frame_writer(index_, preprocess, on_device)) {
    if (on_device && !session.backend().takes_frames) {
      throw InvalidInput(
          concat("on_device is for ",
                 backends::those_that(&BackendInfo::takes_frames, &BackendInfo::hardware),
                 ", but this is ", session.device()));
    }
    if (!writer_) writer_ = std::make_shared<backends::FrameWriter>(index_, preprocess);
  }

  // The batch of one run, when there are `items` to do.
  std::int64_t batch_for(std::int64_t items) const {
    return input.shape[0] > 0 ? input.shape[0] : writer_->batch_for(items);
  }

  Loan borrow(std::int64_t batch) {
    Loan slot = slots_.borrow([&] {
      return std::make_unique<Slot>(
          Slot{session.impl_->device->request(), Session::Impl::Buffers(session.inputs().size())});
    });
    if (slot->batch != batch) {
      slot->batch = 0;
      const Tensor& made = slot->buffers[index_].emplace(writer_->allocate(*slot->request, batch));
      std::memset(made.data(), 0, made.bytes());
      slot->batch = batch;
    }
    return slot;
  }

  void write(const Frame& frame, const std::optional<Region>& region, const Slot& slot,
             std::int64_t place = 0) const {
    writer_->write(frame, region, slot.buffers[index_].value(), place);
  }

  NamedTensors infer(const Slot& slot, const NamedTensors& others) const {
    for (const NamedTensor& other : others) {
      if (other.name != input.name) continue;
      throw InvalidInput(
          concat("input ", in_quotes(input.name), " takes the frame, so it cannot be given too"));
    }
    const std::vector<Tensor> tensors = session.impl_->arrange(others, slot.buffers);
    const ForkGuard guard;
    slot.request->start(tensors);
    return session.impl_->with_names(slot.request->wait());
  }

  NamedTensors join(std::vector<NamedTensors> runs, std::int64_t items, Given given) const {
    // A model with a batch of one need not show it in its outputs, and a list of one still must.
    const bool adds_axis = given == Given::kList && input.shape[0] == 1;
    if (batch_for(items) == items && !adds_axis) return std::move(runs[0]);
    NamedTensors joined;
    for (std::size_t i = 0; i < runs[0].size(); ++i) {
      joined.push_back({runs[0][i].name, join_runs(runs, i, batch_for(items), items)});
    }
    return joined;
  }

  // write_item(item, slot, place) preprocesses one item into its place in a batch.
  template <typename Write>
  NamedTensors run(std::size_t count, const Write& write_item, const NamedTensors& others,
                   Given given) {
    if (count == 0) return no_items(session.outputs(), input.shape[0]);
    const auto items = static_cast<std::int64_t>(count);
    const std::int64_t batch = batch_for(items);
    std::vector<NamedTensors> runs;
    for (std::int64_t first = 0; first < items; first += batch) {
      const Loan slot = borrow(batch);
      for (std::int64_t i = first; i < std::min(first + batch, items); ++i)
        write_item(i, *slot, i - first);
      runs.push_back(infer(*slot, others));
    }
    return join(std::move(runs), items, given);
  }

  const Session session;
  const TensorInfo& input;
  const Preprocess preprocess;
  const bool on_device;

 private:
  const std::size_t index_;
  std::shared_ptr<const backends::FrameWriter> writer_;
  RequestPool<Slot> slots_;
};

Model::Model(const std::filesystem::path& path, const ModelOptions& options,
             const SessionOptions& session_options)
    : Model(Session(path, session_options), options) {}

Model::Model(const Session& session, const ModelOptions& options)
    : impl_(std::make_shared<Impl>(session, options, recipes_from_metadata(session.metadata()))) {}

const Session& Model::session() const { return impl_->session; }
const Preprocess& Model::preprocess() const { return impl_->preprocess; }
const TensorInfo& Model::input() const { return impl_->input; }

NamedTensors Model::operator()(const Frame& frame, const std::optional<Region>& region,
                               const NamedTensors& inputs) const {
  const auto write = [&](std::int64_t /*item*/, const Impl::Slot& slot, std::int64_t place) {
    impl_->write(frame, region, slot, place);
  };
  return impl_->run(1, write, inputs, Given::kOne);
}

NamedTensors Model::run_regions(const Frame& frame, const std::vector<Region>& regions,
                                const NamedTensors& inputs) const {
  const auto write = [&](std::int64_t item, const Impl::Slot& slot, std::int64_t place) {
    impl_->write(frame, regions[item], slot, place);
  };
  return impl_->run(regions.size(), write, inputs, Given::kList);
}

NamedTensors Model::run_frames(const std::vector<Frame>& frames, const NamedTensors& inputs) const {
  const auto write = [&](std::int64_t item, const Impl::Slot& slot, std::int64_t place) {
    impl_->write(frames[item], std::nullopt, slot, place);
  };
  return impl_->run(frames.size(), write, inputs, Given::kList);
}

bool Model::on_device() const { return impl_->on_device; }
int Model::overlap() const { return session().overlap(); }

std::any Model::process(const Frame& frame, TaskContext& context) {
  return Model::prepare(frame, context)(context);
}

Task::Remainder Model::prepare(const Frame& frame, TaskContext& context) {
  // The model comes first, so that it outlives the loan from its pool.
  struct Loaded {
    std::shared_ptr<Impl> model;
    Impl::Loan slot;
  };
  context.transform = preprocess().transform(frame);
  auto loaded = context.timed("preprocess", [&] {
    Impl::Loan slot = impl_->borrow(impl_->batch_for(1));
    impl_->write(frame, std::nullopt, *slot);
    return std::make_shared<Loaded>(Loaded{impl_, std::move(slot)});
  });
  return [loaded = std::move(loaded)](TaskContext& later) -> std::any {
    return later.timed("inference", [&] {
      return loaded->model->join({loaded->model->infer(*loaded->slot, {})}, 1, Given::kOne);
    });
  };
}

}  // namespace edgert
