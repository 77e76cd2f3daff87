// Small grey samples of a frame. They cost microseconds, and tell how a part of it is lit and
// whether it has changed enough to be worth a model's milliseconds.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "edgert/preprocess.h"

namespace edgert::dms {

// The grey levels between which all but the extremes of a patch lie.
struct Light {
  float low = 0;
  float high = 255;

  float spread() const { return high - low; }
  // Whether the models need the levels stretched.
  bool dim() const;
};

inline Region shifted(Region region, Point by) {
  region.cx += by.x;
  region.cy += by.y;
  return region;
}

class Patch {
 public:
  struct Rows {
    std::ptrdiff_t begin;
    std::ptrdiff_t end;
  };

  explicit Patch(Tensor values) : values_(std::move(values)) {}

  int width() const { return static_cast<int>(values_.shape()[3]); }
  int height() const { return static_cast<int>(values_.shape()[2]); }

  double mean() const;
  // Of the pixels that `part` touches. It is given in shares of the patch's sides.
  double mean(const Box& part) const;
  double deviation() const;
  // As deviation() for most patches, but zero if half of one is flat, whatever the rest shows.
  double robust_deviation() const;
  // The value that `share` of those in `rows` lie below.
  double quantile(Rows rows, double share) const;
  Light light() const;
  // 8-bit pixels, with the levels of `light` stretched to those of a well-lit face.
  std::vector<std::uint8_t> levelled(const Light& light) const;

  // The mean absolute difference from a patch of the same size...
  double difference(const Patch& other) const;
  // ...and that of the block in which it is largest, so that a small movement stands out.
  double local_difference(const Patch& other) const;
  // From -1 to 1, whatever the light. Zero if either patch is flat.
  double correlation(const Patch& other) const;
  // How many of its pixels the contents have moved since `earlier`. Good up to about two.
  Point movement_since(const Patch& earlier) const;

 private:
  const float* begin() const { return values_.floats(); }
  const float* end() const { return begin() + values_.size(); }

  Tensor values_;
};

// What a Sampler reads where the frame is black.
inline double black_level(const Frame& frame) {
  return frame.range() == ColorRange::kLimited ? 16 : 0;
}

// Reads luma as it is stored, at its full depth: what lies below video's black level is kept.
class Sampler {
 public:
  Sampler(int width, int height, Border border = Border::kEdge);

  Patch operator()(const Frame& frame, const Region& region) const;

  struct Match {
    Patch patch;
    Point shift;  // In the frame's pixels.
  };
  // Shifts `region`, by at most `reach` of the patch's pixels, to where it best shows `earlier`.
  Match find(const Frame& frame, const Region& region, const Patch& earlier, double reach) const;

 private:
  Preprocess preprocess_;
};

}  // namespace edgert::dms
