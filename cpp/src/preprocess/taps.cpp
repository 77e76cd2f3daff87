#include "preprocess/taps.h"

#include <algorithm>
#include <cmath>

namespace edgert::preprocess {
namespace {

// Gathers one sample's taps in stored order, folding together those that land on the same pixel.
class TapSum {
 public:
  // Every position given to add() lies in `lowest` to `highest`.
  TapSum(const Axis& axis, int lowest, int highest, float* weights)
      : axis_(axis), weights_(weights), first_(std::min(stored(lowest), stored(highest))) {
    count_ = std::max(stored(lowest), stored(highest)) - first_ + 1;
  }

  void add(int position, double weight) {
    total_ += weight;
    has_lobes_ = has_lobes_ || weight < 0;
    if (axis_.pads && (position < 0 || position >= axis_.source_size)) return;
    inside_ += weight;
    weights_[stored(position) - first_] += static_cast<float>(weight);
  }

  void finish(Taps& taps, int sample) {
    // A bicubic's outer lobes can cancel, which leaves nothing to normalise by.
    const double faintest = has_lobes_ ? 0.05 : 1e-6;
    const double coverage = std::min(inside_ / total_, 1.0);
    if (coverage < faintest) {
      std::fill_n(weights_, count_, 0.0F);
      weights_[0] = 1;
    } else if (inside_ != 1) {
      for (int k = 0; k < count_; ++k) weights_[k] = static_cast<float>(weights_[k] / inside_);
    }
    while (count_ > 1 && weights_[count_ - 1] == 0) --count_;
    while (count_ > 1 && weights_[0] == 0) {
      std::rotate(weights_, weights_ + 1, weights_ + count_);
      ++first_;
      --count_;
    }
    taps.first[sample] = first_;
    taps.count[sample] = count_;
    taps.coverage[sample] = coverage < faintest ? 0 : static_cast<float>(coverage);
  }

 private:
  int stored(int position) const {
    const int inside = std::clamp(position, 0, axis_.source_size - 1);
    return (axis_.reverse_source ? axis_.source_size - 1 - inside : inside) >> axis_.shift;
  }

  const Axis& axis_;
  float* weights_;
  int first_;
  int count_ = 0;
  double total_ = 0;
  double inside_ = 0;
  bool has_lobes_ = false;
};

int floor_to_int(double value) {
  const int truncated = static_cast<int>(value);
  return truncated > value ? truncated - 1 : truncated;
}

double bicubic(double distance) {
  constexpr double kSharpness = -0.5;  // Pillow's; OpenCV's cubic uses -0.75.
  const double x = std::abs(distance);
  if (x < 1) return ((kSharpness + 2) * x - (kSharpness + 3)) * x * x + 1;
  return x < 2 ? kSharpness * (((x - 5) * x + 8) * x - 4) : 0;
}

double triangle(double distance) { return std::max(0.0, 1 - std::abs(distance)); }

// Each filter's order of operations follows its library's, because that decides which way a
// sample that falls exactly between two pixels goes.
class Filter {
 public:
  Filter(Resize kind, const Axis& axis, Taps& taps)
      : kind_(kind),
        axis_(axis),
        taps_(taps),
        step_(axis.length / axis.resized),
        opencv_step_(1 / (axis.resized / axis.length)),
        pillow_position_(axis.from + step_ * 0.5) {}

  // The most pixels that one sample can touch.
  int reach() const {
    const bool wide = kind_ == Resize::kPillowBilinear || kind_ == Resize::kPillowBicubic ||
                      (kind_ == Resize::kArea && !axis_.enlarging);
    const double span = kind_ == Resize::kArea ? step_ : 2 * support();
    return wide ? static_cast<int>(std::min<double>(span + 3, axis_.source_size)) : 2;
  }

  // Call with ascending `index`, the position among the resized samples.
  void write(int index, int sample) {
    sample_ = sample;
    switch (kind_) {
      case Resize::kNearest:
        return one(floor_to_int(axis_.from + index * opencv_step_));
      case Resize::kPillowNearest:
        return pillow_nearest(index);
      case Resize::kLinear:
        return linear(index);
      case Resize::kArea:
        return axis_.enlarging ? enlarging_area(index) : area(index);
      case Resize::kPillowBilinear:
        return convolve(index, triangle);
      case Resize::kPillowBicubic:
        return convolve(index, bicubic);
    }
  }

 private:
  double support() const {
    return std::max(step_, 1.0) * (kind_ == Resize::kPillowBicubic ? 2 : 1);
  }

  template <typename Weigh>
  void sum(int lowest, int highest, const Weigh& weigh) {
    TapSum total(axis_, lowest, highest,
                 taps_.weights.data() + static_cast<std::size_t>(sample_) * taps_.pitch);
    for (int position = lowest; position <= highest; ++position) {
      total.add(position, weigh(position));
    }
    total.finish(taps_, sample_);
  }

  void one(int position) {
    sum(position, position, [](int /*position*/) { return 1.0; });
  }

  // OpenCV rounds its weights to 11 bits.
  void two(int left, double fraction) {
    const double right = floor_to_int(fraction * 2048 + 0.5) / 2048.0;
    sum(left, left + 1, [&](int position) { return position == left ? 1 - right : right; });
  }

  void pillow_nearest(int index) {
    // Pillow adds the step up, pixel by pixel. No real picture is long enough to need the shortcut.
    constexpr int kLongestWalk = 1 << 20;
    if (index - pillow_index_ > kLongestWalk) {
      pillow_position_ = axis_.from + step_ * (index + 0.5);
      pillow_index_ = index;
    }
    for (; pillow_index_ < index; ++pillow_index_) pillow_position_ += step_;
    one(floor_to_int(pillow_position_));
  }

  void linear(int index) {
    const double position = static_cast<float>(axis_.from + (index + 0.5) * opencv_step_ - 0.5);
    const int left = floor_to_int(position);
    two(left, position - left);
  }

  void enlarging_area(int index) {
    const int left = floor_to_int(axis_.from + index * opencv_step_);
    const double overhang =
        static_cast<float>(index + 1 - (left + 1 - axis_.from) * (axis_.resized / axis_.length));
    two(left, overhang <= 0 ? 0 : overhang - std::floor(overhang));
  }

  void area(int index) {
    constexpr double kSliver = 1e-3;  // Of a pixel; OpenCV leaves these out too.
    const double begin = axis_.from + index * opencv_step_;
    const double end = begin + opencv_step_;
    sum(floor_to_int(begin + kSliver), floor_to_int(end - kSliver), [&](int position) {
      return std::min<double>(end, position + 1) - std::max<double>(begin, position);
    });
  }

  void convolve(int index, double (*kernel)(double)) {
    const double centre = axis_.from + (index + 0.5) * step_;
    const double narrowing = 1 / std::max(step_, 1.0);
    int lowest = floor_to_int(centre - support() + 0.5);
    int highest = floor_to_int(centre + support() + 0.5) - 1;
    // Pillow cuts the filter off at the picture's edge, unless the stretch itself goes further.
    constexpr double kSlack = 1e-6;
    if (axis_.from > -kSlack) lowest = std::max(lowest, 0);
    if (axis_.from + axis_.length < axis_.source_size + kSlack) {
      highest = std::min(highest, axis_.source_size - 1);
    }
    sum(std::min(lowest, highest), std::max(lowest, highest),
        [&](int position) { return kernel((position + 0.5 - centre) * narrowing); });
  }

  Resize kind_;
  const Axis& axis_;
  Taps& taps_;
  double step_;
  double opencv_step_;
  double pillow_position_;
  int pillow_index_ = 0;
  int sample_ = 0;
};

}  // namespace

void Taps::build(Resize filter, const Axis& axis) {
  Filter writer(filter, axis, *this);
  pitch = std::max(writer.reach(), 2);
  first.resize(axis.count);
  count.resize(axis.count);
  coverage.resize(axis.count);
  weights.assign(static_cast<std::size_t>(axis.count) * pitch, 0);
  for (int i = 0; i < axis.count; ++i) {
    writer.write(axis.first + i, axis.reverse_samples ? axis.count - 1 - i : i);
  }
  widest = 0;
  begin = axis.source_size;
  end = 0;
  for (int i = 0; i < axis.count; ++i) {
    widest = std::max(widest, count[i]);
    begin = std::min(begin, first[i]);
    end = std::max(end, first[i] + count[i]);
  }
}

}  // namespace edgert::preprocess
