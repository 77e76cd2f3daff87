// Greedy non-maximum suppression, in which a box meets only those of about its size and place.
#include "heads/nms.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <numeric>

#include "base/text.h"
#include "edgert/error.h"
#include "edgert/heads.h"
#include "heads/candidate.h"

namespace edgert {
namespace {

double area(const Box& box) {
  return std::max(box.x2 - box.x1, 0.0) * std::max(box.y2 - box.y1, 0.0);
}

double longer_side(const Box& box) { return std::max(box.x2 - box.x1, box.y2 - box.y1); }

// The boxes that have stayed. Those whose longer side is below a power of two, and at least half of
// it, are filed by their centres in a grid with cells of that side. All grids share one hash table.
class KeptBoxes {
 public:
  KeptBoxes(std::size_t most, double threshold) : threshold_(threshold) {
    std::size_t buckets = 1;
    while (buckets < 4 * most) buckets *= 2;
    first_.assign(buckets, kNone);
    entries_.reserve(most);
  }

  void add(const Box& box, int kind) {
    const int exponent = std::ilogb(std::min(longer_side(box), kLongest)) + 1;
    Level& level = levels_[exponent];
    level.side = std::ldexp(1.0, exponent);
    level.entries.push_back(static_cast<int>(entries_.size()));
    const Point centre = centre_of(box);
    int& first = first_[bucket(kind, exponent, cell(centre.x, level), cell(centre.y, level))];
    entries_.push_back({box, kind, first});
    first = level.entries.back();
  }

  bool cover(const Box& box, int kind) const {
    // An overlap above the threshold needs sides whose ratio is above it too.
    const double side = longer_side(box);
    for (const auto& [exponent, level] : levels_) {
      if (level.side / 2 * threshold_ > side) break;
      const bool too_small = level.side <= kLongest && level.side < side * threshold_;
      if (!too_small && level_covers(exponent, level, box, kind)) return true;
    }
    return false;
  }

 private:
  static constexpr int kNone = -1;
  static constexpr double kLongest = 0x1p60;      // Larger boxes share a level, which has no grid.
  static constexpr double kEntriesPerLookup = 4;  // What a cell costs, in boxes compared.

  struct Entry {
    Box box;
    int kind;
    int next;  // In its bucket.
  };

  struct Level {
    double side = 0;
    std::vector<int> entries;
  };

  static std::int64_t cell(double position, const Level& level) {
    return static_cast<std::int64_t>(std::floor(std::clamp(position / level.side, -1e9, 1e9)));
  }

  std::size_t bucket(int kind, int exponent, std::int64_t column, std::int64_t row) const {
    std::uint64_t hash = 0;
    for (const std::int64_t part : {std::int64_t{kind}, std::int64_t{exponent}, row})
      hash = (hash + static_cast<std::uint64_t>(part)) * 0x9E3779B97F4A7C15U;
    // A row's cells stay side by side, and so in one cache line.
    return ((hash >> 32) + static_cast<std::uint64_t>(column)) & (first_.size() - 1);
  }

  bool level_covers(int exponent, const Level& level, const Box& box, int kind) const {
    const auto covers = [&](int entry) {
      return entries_[entry].kind == kind && iou(entries_[entry].box, box) > threshold_;
    };
    // Along each axis, the two must share more than the threshold's part of this box.
    const auto cells = [&](double from, double to) {
      const double shared = (to - from) * threshold_;
      return std::pair(cell(from + shared - level.side / 2, level),
                       cell(to - shared + level.side / 2, level));
    };
    const auto all = [&] {
      return std::any_of(level.entries.begin(), level.entries.end(), covers);
    };
    const auto count = static_cast<double>(level.entries.size());
    if (count <= 4 * kEntriesPerLookup || std::max(level.side, longer_side(box)) > kLongest)
      return all();
    const auto [left, right] = cells(box.x1, box.x2);
    const auto [top, bottom] = cells(box.y1, box.y2);
    if (static_cast<double>((right - left + 1) * (bottom - top + 1)) * kEntriesPerLookup > count)
      return all();
    for (std::int64_t row = top; row <= bottom; ++row) {
      for (std::int64_t column = left; column <= right; ++column) {
        for (int entry = first_[bucket(kind, exponent, column, row)]; entry != kNone;
             entry = entries_[entry].next) {
          if (covers(entry)) return true;
        }
      }
    }
    return false;
  }

  double threshold_;
  std::map<int, Level> levels_;  // By exponent.
  std::vector<int> first_;       // Each bucket's latest entry.
  std::vector<Entry> entries_;
};

}  // namespace

double iou(const Box& a, const Box& b) {
  const double shared = area(
      {std::max(a.x1, b.x1), std::max(a.y1, b.y1), std::min(a.x2, b.x2), std::min(a.y2, b.y2)});
  return shared > 0 ? shared / (area(a) + area(b) - shared) : 0;
}

std::vector<int> survivors(const std::vector<Box>& boxes, const std::vector<int>& classes,
                           double threshold, std::size_t most) {
  KeptBoxes kept(std::min(most, boxes.size()), threshold);
  std::vector<int> positions;
  for (std::size_t i = 0; i < boxes.size() && positions.size() < most; ++i) {
    if (area(boxes[i]) > 0) {
      const int kind = classes.empty() ? 0 : classes[i];
      if (kept.cover(boxes[i], kind)) continue;
      kept.add(boxes[i], kind);
    }
    positions.push_back(static_cast<int>(i));
  }
  return positions;
}

std::vector<int> nms(const std::vector<Box>& boxes, const std::vector<float>& scores, double iou,
                     const std::vector<int>& classes) {
  if (scores.size() != boxes.size() || (!classes.empty() && classes.size() != boxes.size())) {
    throw InvalidInput(concat("nms: got ", boxes.size(), " boxes, ", scores.size(), " scores and ",
                              classes.size(), " classes, but each box needs its own"));
  }
  if (!(iou >= 0 && iou <= 1))
    throw InvalidInput(concat("nms: iou is ", iou, ", but it must be 0 to 1"));
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    if (!is_finite(boxes[i]) || std::isnan(scores[i]))
      throw InvalidInput(concat("nms: box ", i, " or its score is not a finite number"));
  }
  std::vector<int> order(boxes.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return scores[a] > scores[b]; });
  std::vector<Box> sorted;
  std::vector<int> sorted_classes;
  for (const int i : order) {
    sorted.push_back(boxes[i]);
    if (!classes.empty()) sorted_classes.push_back(classes[i]);
  }
  std::vector<int> kept = survivors(sorted, sorted_classes, iou, boxes.size());
  for (int& position : kept) position = order[position];
  return kept;
}

}  // namespace edgert
