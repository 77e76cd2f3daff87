#include "heads/class_map.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "edgert/answer.h"
#include "heads/grid_map.h"
#include "heads/values.h"

namespace edgert {
namespace {

// class_at(map, point) gives the class at a point that the grid holds.
template <typename ClassAt>
Tensor map_frame(const Grid& grid, const Transform& transform, const ClassAt& class_at) {
  const auto [width, height] = transform.frame_size();
  const GridMap map(transform, grid.width, grid.height);
  Tensor result(DType::kUint8, {height, width});
  auto* to = static_cast<std::uint8_t*>(result.data());
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const Point point = map.at(x, y);
      *to++ = map.holds(point) ? class_at(map, point) : kUnseen;
    }
  }
  return result;
}

std::vector<std::uint8_t> best_in_cells(const Grid& scores) {
  const std::int64_t cells = scores.cells();
  const std::int64_t step = scores.cell_step();
  std::vector<std::uint8_t> classes(cells);
  // A block's scores stay in the cache for all its channels, in either layout.
  constexpr std::int64_t kBlock = 256;
  for (std::int64_t start = 0; start < cells; start += kBlock) {
    const std::int64_t count = std::min(kBlock, cells - start);
    float best[kBlock];
    int best_class[kBlock] = {};
    std::fill_n(best, kBlock, -HUGE_VALF);
    int unordered = 0;
    for (int c = 0; c < scores.channels; ++c) {
      const float* values = scores.channel(c) + start * step;
      for (std::int64_t i = 0; i < count; ++i) {
        const float value = values[i * step];
        unordered |= static_cast<int>(std::isnan(value));
        best_class[i] = value > best[i] ? c : best_class[i];
        best[i] = value > best[i] ? value : best[i];
      }
    }
    if (unordered != 0 || std::any_of(best, best + count, [](float v) { return std::isinf(v); }))
      refuse_nan("mask");
    std::copy_n(best_class, count, classes.begin() + start);
  }
  return classes;
}

}  // namespace

Tensor map_of_numbers(const Grid& numbers, const Transform& transform) {
  return map_frame(numbers, transform, [&](const GridMap& map, Point point) {
    return static_cast<std::uint8_t>(numbers.values[map.nearest(point)]);
  });
}

Tensor map_of_cut(const Grid& scores, float cut, const Transform& transform) {
  return map_frame(scores, transform, [&](const GridMap& map, Point point) {
    return static_cast<std::uint8_t>(map.around(point).blend(scores.values, 1) > cut);
  });
}

Tensor map_of_best(const Grid& scores, const Transform& transform) {
  const std::vector<std::uint8_t> cells = best_in_cells(scores);
  return map_frame(scores, transform, [&](const GridMap& map, Point point) {
    const Neighbours near = map.around(point);
    // A class that is best in all four cells is best in any blend of them.
    const std::uint8_t first = cells[near.top_left];
    if (first == cells[near.top_right] && first == cells[near.bottom_left] &&
        first == cells[near.bottom_right])
      return first;
    std::uint8_t best_class = cells[map.nearest(point)];
    float best = -HUGE_VALF;
    for (int c = 0; c < scores.channels; ++c) {
      const float score = near.blend(scores.channel(c), scores.cell_step());
      if (score > best) {
        best = score;
        best_class = static_cast<std::uint8_t>(c);
      }
    }
    return best_class;
  });
}

}  // namespace edgert
