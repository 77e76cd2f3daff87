#include "heads/suppress.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "edgert/heads.h"
#include "heads/nms.h"

namespace edgert {
namespace {

// Of equal scores, the earlier is first.
std::vector<int> best_first(const Candidates& candidates) {
  std::vector<int> order(candidates.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](int a, int b) {
    return std::pair(candidates[b].score, a) < std::pair(candidates[a].score, b);
  });
  return order;
}

Candidates suppress_by(Candidates candidates, double iou, std::size_t most,
                       Box (*compared)(const Box&)) {
  const std::vector<int> order = best_first(candidates);
  std::vector<Box> boxes;
  std::vector<int> classes;
  boxes.reserve(order.size());
  classes.reserve(order.size());
  for (const int i : order) {
    boxes.push_back(compared(candidates[i].box));
    classes.push_back(candidates[i].index);
  }
  Candidates kept;
  for (const int position : survivors(boxes, classes, iou, most))
    kept.push_back(std::move(candidates[order[position]]));
  return kept;
}

// A turned box as the normal distribution with its mean and covariance.
struct Blob {
  Point centre;
  double xx;
  double yy;
  double xy;
  double spread;  // The root of the covariance's determinant.
  int index;
};

Blob blob_of(const Candidate& found) {
  const double along = std::pow(found.box.x2 - found.box.x1, 2) / 12;
  const double across = std::pow(found.box.y2 - found.box.y1, 2) / 12;
  const double cos = std::cos(found.angle);
  const double sin = std::sin(found.angle);
  return {centre_of(found.box),
          along * cos * cos + across * sin * sin,
          along * sin * sin + across * cos * cos,
          (along - across) * cos * sin,
          std::sqrt(along * across),
          found.index};
}

// Whether the Bhattacharyya distance between two blobs is below `limit`.
bool is_nearer(const Blob& a, const Blob& b, double limit) {
  const double xx = a.xx + b.xx;
  const double yy = a.yy + b.yy;
  const double xy = a.xy + b.xy;
  const double dx = a.centre.x - b.centre.x;
  const double dy = a.centre.y - b.centre.y;
  const double determinant = xx * yy - xy * xy;
  const double apart = (yy * dx * dx - 2 * xy * dx * dy + xx * dy * dy) / (4 * determinant);
  return apart < limit && apart + std::log(determinant / (4 * a.spread * b.spread)) / 2 < limit;
}

void add_weighted(Candidate& sum, const Candidate& more, double weight) {
  for (const auto side : {&Box::x1, &Box::y1, &Box::x2, &Box::y2})
    sum.box.*side += weight * more.box.*side;
  for (std::size_t i = 0; i < sum.keypoints.size(); ++i) {
    sum.keypoints[i].x += weight * more.keypoints[i].x;
    sum.keypoints[i].y += weight * more.keypoints[i].y;
  }
}

}  // namespace

Candidates keep_best(Candidates candidates, double /*iou*/, std::size_t most) {
  Candidates kept;
  for (const int i : best_first(candidates)) {
    if (kept.size() < most) kept.push_back(std::move(candidates[i]));
  }
  return kept;
}

Candidates suppress_greedily(Candidates candidates, double iou, std::size_t most) {
  return suppress_by(std::move(candidates), iou, most, [](const Box& box) { return box; });
}

Candidates suppress_whole_pixels(Candidates candidates, double iou, std::size_t most) {
  return suppress_by(std::move(candidates), iou, most, [](const Box& box) {
    const double x = std::trunc(box.x1);
    const double y = std::trunc(box.y1);
    return Box{x, y, x + std::trunc(box.x2 - box.x1), y + std::trunc(box.y2 - box.y1)};
  });
}

Candidates suppress_turned(Candidates candidates, double iou, std::size_t most) {
  // The overlap that these models are trained with is 1 less the blobs' Hellinger distance.
  const double limit = -std::log(1 - std::pow(1 - iou, 2));
  std::vector<Blob> better;
  Candidates kept;
  for (const int i : best_first(candidates)) {
    if (kept.size() == most) break;
    const Blob blob = blob_of(candidates[i]);
    const auto covers = [&](const Blob& other) {
      return other.index == blob.index && is_nearer(other, blob, limit);
    };
    if (std::none_of(better.begin(), better.end(), covers))
      kept.push_back(std::move(candidates[i]));
    better.push_back(blob);
  }
  return kept;
}

Candidates blend_overlapping(Candidates candidates, double iou, std::size_t most) {
  std::vector<int> left = best_first(candidates);
  Candidates blended;
  while (!left.empty() && blended.size() < most) {
    const Candidate& best = candidates[left[0]];
    const auto others = std::stable_partition(left.begin() + 1, left.end(), [&](int i) {
      return candidates[i].index == best.index && edgert::iou(candidates[i].box, best.box) > iou;
    });
    const double total = std::accumulate(
        left.begin(), others, 0.0, [&](double sum, int i) { return sum + candidates[i].score; });
    Candidate mean({}, best.score, best.index);
    mean.keypoints.resize(best.keypoints.size());
    std::for_each(left.begin(), others,
                  [&](int i) { add_weighted(mean, candidates[i], candidates[i].score / total); });
    blended.push_back(total > 0 ? std::move(mean) : Candidate(best));
    left.erase(left.begin(), others);
  }
  return blended;
}

}  // namespace edgert
