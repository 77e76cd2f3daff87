#include "edgert/preprocess.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "base/counts.h"
#include "base/text.h"
#include "edgert/error.h"
#include "preprocess/runner.h"

namespace edgert {

class Preprocess::Impl : public preprocess::Runner {
 public:
  using Runner::Runner;

  void require_size() const {
    if (recipe.width && recipe.height) return;
    throw InvalidInput(concat("preprocess: the recipe '", recipe.text(),
                              "' needs a width and a height, unless a Model supplies them"));
  }
};

Preprocess::Preprocess(Recipe recipe, const PreprocessOptions& options) {
  recipe.validate();
  checked_count("preprocess: threads", options.threads, kMostThreads);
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
