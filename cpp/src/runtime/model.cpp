#include "edgert/model.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "backends/registry.h"
#include "base/fork.h"
#include "base/text.h"
#include "edgert/error.h"
#include "manifest/metadata_keys.h"
#include "runtime/model_impl.h"
#include "runtime/self_test_cases.h"

namespace edgert {
namespace {

const TensorInfo& choose_input(const Session& session, const std::string& name,
                               const Recipes& stored) {
  const std::vector<TensorInfo>& inputs = session.inputs();
  const std::size_t image_rank = std::any_of(inputs.begin(), inputs.end(), takes_batch) ? 4 : 3;
  std::vector<const TensorInfo*> candidates;
  for (const TensorInfo& input : inputs) {
    const bool likely = stored.empty() ? inputs.size() == 1 || input.shape.size() == image_rank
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

}  // namespace

Model::Impl::Impl(Session opened, const ModelOptions& options, const Recipes& stored)
    : session(std::move(opened)),
      input(choose_input(session, options.input, stored)),
      preprocess(fit_recipe(choose_recipe(session, input, stored, options), input),
                 options.preprocess),
      on_device(options.on_device),
      checks_itself(options.self_test),
      graph_outputs(session.backend().compiled ? GraphOutputs()
                                               : read_graph_outputs(session.path())),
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

std::unique_ptr<Model::Impl::Slot> Model::Impl::new_slot() const {
  return std::make_unique<Slot>(
      Slot{session.impl_->device->request(), Session::Impl::Buffers(session.inputs().size())});
}

void Model::Impl::resize(Slot& slot, std::int64_t batch) const {
  if (slot.batch == batch) return;
  slot.batch = 0;
  const Tensor& made = slot.pictures = writer_->allocate(*slot.request, batch);
  std::memset(made.data(), 0, made.bytes());
  Shape shape = made.shape();
  if (shape.size() > input.shape.size()) shape.erase(shape.begin());
  slot.buffers[index_] = Tensor(made.dtype(), shape, made.data(), made.owner());
  slot.batch = batch;
}

Model::Impl::Loan Model::Impl::borrow(std::int64_t batch) {
  Loan slot = slots_.borrow([&] { return new_slot(); });
  resize(*slot, batch);
  return slot;
}

void Model::Impl::write(const Item& item, const Slot& slot, std::int64_t place) const {
  writer_->write(*item.frame, item.region, slot.pictures, place);
}

BatchRun Model::Impl::infer(const Slot& slot, std::int64_t items,
                            const NamedTensors& others) const {
  for (const NamedTensor& other : others) {
    if (other.name != input.name) continue;
    throw InvalidInput(
        concat("input ", in_quotes(input.name), " takes the frame, so it cannot be given too"));
  }
  const std::vector<Tensor> tensors = session.impl_->arrange(others, slot.buffers);
  const ForkGuard guard;
  slot.request->start(tensors);
  return {session.impl_->with_names(slot.request->wait()), slot.batch, items};
}

Model::Model(const std::filesystem::path& path, const ModelOptions& options,
             const SessionOptions& session_options)
    : Model(Session(path, session_options), options) {}

Model::Model(const Session& session, const ModelOptions& options)
    : impl_(std::make_shared<Impl>(session, options, session.manifest().recipes)) {
  if (options.self_test && session.metadata().count(std::string(metadata_keys::kSelfTest)) != 0)
    self_test::require_pass(*this);
}

const Session& Model::session() const { return impl_->session; }
const Preprocess& Model::preprocess() const { return impl_->preprocess; }
const TensorInfo& Model::input() const { return impl_->input; }
const GraphOutputs& Model::graph_outputs() const { return impl_->graph_outputs; }

NamedTensors Model::operator()(const Frame& frame, const std::optional<Region>& region,
                               const NamedTensors& inputs) const {
  return impl_->run({{&frame, region}}, 1, inputs)[0].item(0);
}

bool Model::on_device() const { return impl_->on_device; }
bool Model::checks_itself() const { return impl_->checks_itself; }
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
    impl_->write({&frame}, *slot, 0);
    return std::make_shared<Loaded>(Loaded{impl_, std::move(slot)});
  });
  return [loaded = std::move(loaded)](TaskContext& later) -> std::any {
    return later.timed("inference", [&] {
      const BatchRun run = loaded->model->infer(*loaded->slot, 1);
      loaded->model->check_padding(run);
      return run.item(0);
    });
  };
}

}  // namespace edgert
