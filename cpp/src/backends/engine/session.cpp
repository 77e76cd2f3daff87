// The engine behind the interface of every backend.
#include <algorithm>
#include <mutex>
#include <new>
#include <utility>

#include "backends/engine/engine.h"
#include "backends/engine/graph/refusal.h"
#include "backends/engine/plan/planner.h"
#include "base/fork.h"
#include "base/text.h"
#include "edgert/error.h"

namespace edgert::engine {
namespace {

class EngineSession final : public backends::DeviceSession {
 public:
  EngineSession(const std::filesystem::path& path, Take take, Fallback fallback)
      : planner_(path, take, active_kernels()), fallback_(std::move(fallback)) {}

  const backends::ModelInfo& info() const override { return planner_.info(); }
  std::unique_ptr<backends::DeviceRequest> request() override;

  // Null once a shape has sent the model to the other engine, where it then stays.
  std::shared_ptr<const Plan> plan_for(const std::vector<Shape>& shapes) {
    const ForkGuard guard;
    const std::lock_guard lock(mutex_);
    if (other_) return nullptr;
    try {
      return planner_.plan_for(shapes);
    } catch (const Refusal& refusal) {
      if (!fallback_) {
        throw ModelError(
            concat("edgert's own engine cannot run an input of shape ",
                   join(shapes, " and ", [](const Shape& shape) { return to_string(shape); }), ": ",
                   refusal.what()));
      }
      other_ = fallback_(refusal.what());
      return nullptr;
    }
  }

  // Only after plan_for() has given null.
  backends::DeviceSession& other() const { return *other_; }

 private:
  std::mutex mutex_;
  Planner planner_;
  const Fallback fallback_;
  std::unique_ptr<backends::DeviceSession> other_;
};

class EngineRequest final : public backends::DeviceRequest {
 public:
  explicit EngineRequest(EngineSession& session)
      : session_(session), shapes_(session.info().inputs.size()) {
    const std::vector<TensorInfo>& inputs = session.info().inputs;
    has_one_shape_ = std::all_of(inputs.begin(), inputs.end(), [](const TensorInfo& input) {
      return input.is_static() && !input.shape.empty();
    });
  }

  // The first layer reads the model's own layout, so a Model's pixels need no other.
  Tensor allocate_input(std::size_t /*index*/, const Shape& shape) override {
    return {DType::kFloat32, shape};
  }

  void start(const std::vector<Tensor>& inputs) override {
    if (!plan_ || !has_one_shape_) {
      for (std::size_t i = 0; i < inputs.size(); ++i) shapes_[i] = inputs[i].shape();
      plan_ = session_.plan_for(shapes_);
    }
    if (!plan_) return start_on_other(inputs);
    make_room(plan_->workspace_floats());
    outputs_.clear();
    outputs_.reserve(plan_->output_shapes().size());
    for (const Shape& shape : plan_->output_shapes()) outputs_.emplace_back(DType::kFloat32, shape);
    plan_->run(inputs.data(), outputs_.data(), workspace_.floats());
  }

  std::vector<Tensor> wait() override {
    return other_ ? other_->wait() : std::exchange(outputs_, {});
  }

 private:
  void start_on_other(const std::vector<Tensor>& inputs) {
    workspace_ = {};
    if (!other_) other_ = session_.other().request();
    other_->start(inputs);
  }

  void make_room(std::int64_t floats) {
    if (static_cast<std::int64_t>(workspace_.size()) >= floats) return;
    workspace_ = {};
    workspace_ = Tensor(DType::kFloat32, {floats});
    // Padding lanes are computed too, and stray bits in them could be slow, subnormal numbers.
    std::fill_n(workspace_.floats(), floats, 0.0F);
  }

  EngineSession& session_;
  std::vector<Shape> shapes_;
  bool has_one_shape_ = false;
  std::shared_ptr<const Plan> plan_;
  Tensor workspace_;
  std::vector<Tensor> outputs_;
  std::unique_ptr<backends::DeviceRequest> other_;
};

std::unique_ptr<backends::DeviceRequest> EngineSession::request() {
  return std::make_unique<EngineRequest>(*this);
}

}  // namespace

Opened open(const std::filesystem::path& path, Take take, Fallback fallback) {
  try {
    return {std::make_unique<EngineSession>(path, take, std::move(fallback)), ""};
  } catch (const Refusal& refusal) {
    return {nullptr, refusal.what()};
  } catch (const std::bad_alloc&) {
    return {nullptr, "there is not enough memory"};
  }
}

}  // namespace edgert::engine
