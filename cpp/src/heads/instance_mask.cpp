#include "heads/instance_mask.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <mutex>
#include <optional>
#include <utility>

#include "base/fork.h"
#include "base/text.h"
#include "edgert/error.h"
#include "heads/class_map.h"
#include "heads/grid_map.h"
#include "heads/values.h"

namespace edgert {
namespace {

int whole_within(double value, int most) {
  return static_cast<int>(std::clamp<double>(std::ceil(value), 0, most));
}

// The picture's place in a grid that is `factor` times as fine as the prototypes'.
struct PictureCells {
  int factor = 1;
  Box cells{-HUGE_VAL, -HUGE_VAL, HUGE_VAL, HUGE_VAL};

  // The nearest point that reads no cell of the padding.
  Point inside(Point point) const {
    return {std::min(std::max(point.x, cells.x1 + 0.5), cells.x2 - 0.5),
            std::min(std::max(point.y, cells.y1 + 0.5), cells.y2 - 0.5)};
  }
};

// As Ultralytics does, in the coarsest grid that has the letterbox's edges between its cells.
PictureCells picture_in(const Grid& prototypes, const Transform& transform) {
  const auto [width, height] = transform.frame_size();
  const Point from = transform.to_tensor({0, 0});
  const Point to = transform.to_tensor({static_cast<double>(width), static_cast<double>(height)});
  for (const int factor : {1, 2, 4}) {
    const auto cell = [&](double pixel, int pixels, std::int64_t cells) {
      return std::clamp(pixel / pixels, 0.0, 1.0) * static_cast<double>(cells * factor);
    };
    const Size input = transform.tensor_size();
    const std::array edges{cell(std::min(from.x, to.x), input.width, prototypes.width),
                           cell(std::min(from.y, to.y), input.height, prototypes.height),
                           cell(std::max(from.x, to.x), input.width, prototypes.width),
                           cell(std::max(from.y, to.y), input.height, prototypes.height)};
    const auto is_whole = [](double edge) { return std::abs(edge - std::round(edge)) < 1e-6; };
    if (std::all_of(edges.begin(), edges.end(), is_whole))
      return {factor, {edges[0], edges[1], edges[2], edges[3]}};
  }
  return {};
}

// The sum, enlarged by `factor`, in the cells that `area` of the frame reads. The others are zero.
std::vector<float> summed(const Grid& prototypes, const std::vector<float>& coefficients,
                          const GridMap& map, const std::array<int, 4>& area, int factor) {
  const auto [left, top, right, bottom] = area;
  const std::array corners{map.at(left, top), map.at(right, top), map.at(left, bottom),
                           map.at(right, bottom)};
  const auto span = [&](double Point::* axis, std::int64_t side) {
    const auto [from, to] =
        std::minmax({corners[0].*axis, corners[1].*axis, corners[2].*axis, corners[3].*axis});
    return std::pair(whole_within(from - 2, static_cast<int>(side)),
                     whole_within(to + 2, static_cast<int>(side)));
  };
  const auto [first_column, end_column] = span(&Point::x, prototypes.width);
  const auto [first_row, end_row] = span(&Point::y, prototypes.height);
  const std::int64_t step = prototypes.cell_step();
  std::vector<float> sum(prototypes.cells());
  for (std::int64_t row = first_row; row < end_row; ++row) {
    const std::int64_t start = row * prototypes.width;
    for (std::int64_t c = 0; c < prototypes.channels; ++c) {
      const float* values = prototypes.channel(c);
      const float weight = coefficients[c];
      for (std::int64_t i = start + first_column; i < start + end_column; ++i)
        sum[i] += weight * values[i * step];
    }
  }
  if (std::any_of(sum.begin(), sum.end(), [](float value) { return std::isnan(value); }))
    refuse_nan("masks");
  if (factor == 1) return sum;
  std::vector<float> enlarged(sum.size() * factor * factor);
  const std::int64_t across = prototypes.width * factor;
  for (int y = first_row * factor; y < end_row * factor; ++y) {
    for (int x = first_column * factor; x < end_column * factor; ++x) {
      const Point centre{(x + 0.5) / factor, (y + 0.5) / factor};
      enlarged[y * across + x] = map.around(centre).blend(sum.data(), 1);
    }
  }
  return enlarged;
}

MaskPatch draw_patch(const Grid& prototypes, const std::vector<float>& coefficients, const Box& box,
                     const Transform& transform) {
  // A pixel is in the box if its top left corner is, as in training.
  const auto [width, height] = transform.frame_size();
  const Box bounds = transform.box_to_frame(box);
  const int left = whole_within(bounds.x1, width);
  const int top = whole_within(bounds.y1, height);
  const int right = whole_within(bounds.x2, width);
  const int bottom = whole_within(bounds.y2, height);
  // Under a turned region, the bounds hold more than the box.
  const bool is_turned = std::abs(transform.matrix()[0] * transform.matrix()[1]) > 1e-9;
  const PictureCells picture = is_turned ? PictureCells() : picture_in(prototypes, transform);
  const std::vector<float> sum =
      summed(prototypes, coefficients, {transform, prototypes.width, prototypes.height},
             {left, top, right, bottom}, picture.factor);
  const GridMap map(transform, prototypes.width * picture.factor,
                    prototypes.height * picture.factor);
  const auto is_in_box = [&](int x, int y) {
    const Point point = transform.to_tensor({x + 0.5, y + 0.5});
    return point.x >= box.x1 && point.x < box.x2 && point.y >= box.y1 && point.y < box.y2;
  };
  MaskPatch patch{left, top, Tensor(DType::kBool, {bottom - top, right - left})};
  auto* to = static_cast<std::uint8_t*>(patch.pixels.data());
  for (int y = top; y < bottom; ++y) {
    for (int x = left; x < right; ++x) {
      const Point point = map.at(x, y);
      *to++ = static_cast<std::uint8_t>(map.holds(point) && (!is_turned || is_in_box(x, y)) &&
                                        map.around(picture.inside(point)).blend(sum.data(), 1) > 0);
    }
  }
  return patch;
}

void check_patch(const MaskPatch& patch, Size frame) {
  const Shape& shape = patch.pixels.shape();
  if (patch.pixels.dtype() == DType::kBool && shape.size() == 2 && patch.left >= 0 &&
      patch.top >= 0 && patch.left + shape[1] <= frame.width &&
      patch.top + shape[0] <= frame.height)
    return;
  throw InvalidInput(concat("mask: the patch is ", name_of(patch.pixels.dtype()), " ",
                            to_string(shape), " at ", patch.left, ", ", patch.top,
                            ", but bool (height, width) within ", frame.width, "x", frame.height,
                            " is needed"));
}

}  // namespace

struct InstanceMask::State {
  Size frame_size;
  BriefMutex mutex;
  // Dropped once it has run, with the prototypes that it holds.
  std::shared_ptr<std::function<MaskPatch()>> make_patch;
  std::optional<MaskPatch> patch;
};

InstanceMask::InstanceMask(Size frame_size, std::function<MaskPatch()> make_patch)
    : state_(std::make_shared<State>()) {
  state_->frame_size = frame_size;
  state_->make_patch = std::make_shared<std::function<MaskPatch()>>(std::move(make_patch));
}

Size InstanceMask::frame_size() const { return state_->frame_size; }

const MaskPatch& InstanceMask::patch() const {
  State& state = *state_;
  std::unique_lock lock(state.mutex);
  if (state.patch) return *state.patch;
  const auto make_patch = state.make_patch;
  lock.unlock();
  MaskPatch made = (*make_patch)();
  check_patch(made, state.frame_size);
  const std::lock_guard again(state.mutex);
  state.make_patch = nullptr;
  return state.patch ? *state.patch : state.patch.emplace(std::move(made));
}

Tensor InstanceMask::whole() const {
  Tensor pixels(DType::kBool, {frame_size().height, frame_size().width});
  std::memset(pixels.data(), 0, pixels.bytes());
  paste_into(static_cast<std::uint8_t*>(pixels.data()));
  return pixels;
}

void InstanceMask::paste_into(std::uint8_t* frame_pixels) const {
  const auto& [left, top, pixels] = patch();
  const std::int64_t width = pixels.shape()[1];
  const auto* from = static_cast<const std::uint8_t*>(pixels.data());
  for (std::int64_t y = 0; y < pixels.shape()[0]; ++y)
    std::copy_n(from + y * width, width, frame_pixels + (top + y) * frame_size().width + left);
}

InstanceMask mask_of_prototypes(const Tensor& prototypes, Layout layout,
                                std::vector<float> coefficients, const Box& box,
                                const Transform& transform) {
  return {transform.frame_size(), [=, coefficients = std::move(coefficients)] {
            const Tensor floats = as_floats(prototypes);
            return draw_patch(Grid::of(floats.floats(), floats.shape(), layout), coefficients, box,
                              transform);
          }};
}

}  // namespace edgert
