#include "edgert/preprocess.h"

#include <algorithm>
#include <cstdint>
#include <list>
#include <mutex>
#include <utility>

#include "edgert/error.h"
#include "preprocess/plan.h"
#include "text.h"

namespace edgert {

using preprocess::Plan;

class Preprocess::Impl {
 public:
  Impl(Recipe wanted, const PreprocessOptions& how)
      : recipe(std::move(wanted)),
        options{how.threads, how.isa ? *how.isa : active_isa()},
        kernels_(preprocess::kernels_for(*options.isa)),
        pool_(how.threads - 1) {
    if (recipe.width && recipe.height) writer_.emplace(recipe, kernels_);
  }

  void require_size() const {
    if (writer_) return;
    throw InvalidInput(concat("preprocess: the recipe '", recipe.text(),
                              "' needs a width and a height, unless a Model supplies them"));
  }

  void run(const Frame& frame, const std::optional<Region>& region, void* tensor) {
    std::list<Plan> mine = take_plan(Plan::kind_of(frame));
    mine.front().run(frame, region, tensor, pool_, options.threads);
    const std::lock_guard lock(mutex_);
    idle_.splice(idle_.begin(), mine);
  }

  const Recipe recipe;
  const PreprocessOptions options;

 private:
  // Enough for a few cameras of different kinds to share one recipe without replanning.
  static constexpr std::size_t kPlansKept = 8;

  // A list of one, because moving a node between lists does not allocate.
  std::list<Plan> take_plan(const Plan::FrameKind& kind) {
    std::list<Plan> taken;
    const std::lock_guard lock(mutex_);
    auto found = std::find_if(idle_.begin(), idle_.end(),
                              [&](const Plan& plan) { return plan.suits(kind); });
    if (found == idle_.end() && idle_.size() >= kPlansKept) --found;
    if (found == idle_.end()) {
      taken.emplace_back(recipe, kernels_, writer_.value());
    } else {
      taken.splice(taken.begin(), idle_, found);
    }
    return taken;
  }

  const preprocess::Kernels& kernels_;
  preprocess::WorkerPool pool_;
  std::optional<preprocess::Writer> writer_;
  std::mutex mutex_;
  std::list<Plan> idle_;  // Most recently used first.
};

Preprocess::Preprocess(Recipe recipe, const PreprocessOptions& options) {
  constexpr int kMostThreads = 256;
  recipe.validate();
  if (options.threads < 1 || options.threads > kMostThreads) {
    throw InvalidInput(
        concat("preprocess: threads is ", options.threads, ", but it must be 1 to ", kMostThreads));
  }
  impl_ = std::make_shared<Impl>(std::move(recipe), options);
}

const Recipe& Preprocess::recipe() const { return impl_->recipe; }

const PreprocessOptions& Preprocess::options() const { return impl_->options; }

DType Preprocess::dtype() const { return recipe().dtype.value_or(DType::kFloat32); }

namespace {

std::array<std::int64_t, 4> dimensions(const Recipe& recipe, std::int64_t batch) {
  const int width = recipe.width.value();
  const int height = recipe.height.value();
  if (recipe.layout == Layout::kNhwc) return {batch, height, width, recipe.channels()};
  return {batch, recipe.channels(), height, width};
}

bool overlaps(const Frame& frame, const Tensor& out) {
  const auto out_begin = reinterpret_cast<std::uintptr_t>(out.data());
  for (int i = 0; i < plane_count(frame.format()); ++i) {
    const PlaneSize size =
        plane_size(frame.format(), i, frame.stored_width(), frame.stored_height());
    const Plane& plane = frame.planes()[i];
    const auto top = reinterpret_cast<std::uintptr_t>(plane.data);
    const auto bottom =
        reinterpret_cast<std::uintptr_t>(plane.data + plane.stride * (size.rows - 1));
    if (std::min(top, bottom) < out_begin + out.bytes() &&
        out_begin < std::max(top, bottom) + size.row_bytes)
      return true;
  }
  return false;
}

}  // namespace

Shape Preprocess::shape(std::int64_t batch) const {
  impl_->require_size();
  const auto sides = dimensions(recipe(), batch);
  return {sides.begin(), sides.end()};
}

Tensor Preprocess::operator()(const Frame& frame, const std::optional<Region>& region) const {
  Tensor out(dtype(), shape());
  run(frame, out, region);
  return out;
}

void Preprocess::run(const Frame& frame, const Tensor& out, const std::optional<Region>& region,
                     std::int64_t batch_index) const {
  impl_->require_size();
  if (region) region->validate();
  const std::int64_t batch = out.shape().size() == 4 ? out.shape()[0] : 1;
  const auto needed = dimensions(recipe(), batch);
  if (out.dtype() != dtype() ||
      !std::equal(needed.begin(), needed.end(), out.shape().begin(), out.shape().end())) {
    throw InvalidInput(concat("preprocess: out is ", name_of(out.dtype()), " ",
                              to_string(out.shape()), ", but the recipe writes ", name_of(dtype()),
                              " ", to_string(shape(batch))));
  }
  if (batch_index < 0 || batch_index >= batch) {
    throw InvalidInput(concat("preprocess: the batch index is ", batch_index, ", but out holds ",
                              batch, " items"));
  }
  if (reinterpret_cast<std::uintptr_t>(out.data()) % element_size(dtype()) != 0) {
    throw InvalidInput(concat("preprocess: out is not aligned for ", name_of(dtype())));
  }
  if (overlaps(frame, out))
    throw InvalidInput("preprocess: out overlaps the frame that it is made from");
  impl_->run(frame, region,
             static_cast<std::uint8_t*>(out.data()) + out.bytes() / batch * batch_index);
}

Transform Preprocess::transform(const Frame& frame, const std::optional<Region>& region) const {
  impl_->require_size();
  const Region area = region.value_or(preprocess::whole(frame));
  area.validate();
  return preprocess::tensor_to_frame(recipe(), frame, area);
}

}  // namespace edgert
