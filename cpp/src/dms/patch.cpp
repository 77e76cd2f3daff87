#include "dms/patch.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

namespace edgert::dms {
namespace {

constexpr float kDimSpread = 80;
constexpr float kLevelledLow = 25;
constexpr float kLevelledSpread = 150;
constexpr float kMostGain = 256;
constexpr int kBlockSide = 4;

Recipe grey_recipe(int width, int height, Border border) {
  Recipe recipe;
  recipe.width = width;
  recipe.height = height;
  recipe.color = Color::kGray;
  recipe.border = border;
  return recipe;
}

}  // namespace

bool Light::dim() const { return spread() < kDimSpread; }

double Patch::mean() const {
  return std::accumulate(begin(), end(), 0.0) / static_cast<double>(values_.size());
}

double Patch::deviation() const {
  const double centre = mean();
  double squares = 0;
  for (const float value : *this) squares += (value - centre) * (value - centre);
  return std::sqrt(squares / static_cast<double>(values_.size()));
}

Light Patch::light() const {
  std::vector<float> sorted(begin(), end());
  const auto extremes = static_cast<std::ptrdiff_t>(sorted.size() / 50);
  const auto low = sorted.begin() + extremes;
  const auto high = sorted.end() - 1 - extremes;
  std::nth_element(sorted.begin(), low, sorted.end());
  std::nth_element(low + 1, high, sorted.end());
  return {*low, *high};
}

std::vector<std::uint8_t> Patch::levelled(const Light& light) const {
  const float gain = kLevelledSpread / std::max(light.spread(), kLevelledSpread / kMostGain);
  const float offset = kLevelledLow - light.low * gain + 0.5F;
  std::vector<std::uint8_t> pixels(values_.size());
  std::transform(begin(), end(), pixels.begin(), [=](float value) {
    return static_cast<std::uint8_t>(std::min(std::max(value * gain + offset, 0.0F), 255.0F));
  });
  return pixels;
}

double Patch::difference(const Patch& other) const {
  const double sum = std::inner_product(begin(), end(), other.begin(), 0.0, std::plus<>(),
                                        [](float a, float b) { return std::abs(a - b); });
  return sum / static_cast<double>(values_.size());
}

double Patch::local_difference(const Patch& other) const {
  const float* mine = begin();
  const float* theirs = other.begin();
  const int stride = width();
  float largest = 0;
  for (int top = 0; top + kBlockSide <= height(); top += kBlockSide) {
    for (int left = 0; left + kBlockSide <= stride; left += kBlockSide) {
      float sum = 0;
      for (int y = top; y < top + kBlockSide; ++y) {
        for (int x = left; x < left + kBlockSide; ++x)
          sum += std::abs(mine[y * stride + x] - theirs[y * stride + x]);
      }
      largest = std::max(largest, sum);
    }
  }
  return largest / (kBlockSide * kBlockSide);
}

Sampler::Sampler(int width, int height, Border border)
    : preprocess_(grey_recipe(width, height, border)) {}

Patch Sampler::operator()(const Frame& frame, const Region& region) const {
  FrameOptions as_stored = frame.options();
  as_stored.range = ColorRange::kFull;
  return Patch(preprocess_(frame.with_options(as_stored), region));
}

}  // namespace edgert::dms
