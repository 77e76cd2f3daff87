#include "dms/patch.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "dms/angles.h"

namespace edgert::dms {
namespace {

constexpr float kDimSpread = 80;
constexpr float kLevelledLow = 25;
constexpr float kLevelledSpread = 150;
constexpr float kMostGain = 256;
constexpr int kBlockSide = 4;
constexpr int kMostSteps = 3;
constexpr double kSmallestStep = 0.1;  // Of a patch's pixel.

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

double Patch::mean(const Box& part) const {
  const auto cell = [](double share, int cells) {
    return static_cast<int>(std::clamp(share * cells, 0.0, cells - 1.0));
  };
  const int left = cell(part.x1, width());
  const int columns = cell(part.x2, width()) - left + 1;
  const int top = cell(part.y1, height());
  const int rows = cell(part.y2, height()) - top + 1;
  double sum = 0;
  for (std::ptrdiff_t y = top; y < top + rows; ++y) {
    const float* row = begin() + y * width() + left;
    sum = std::accumulate(row, row + columns, sum);
  }
  return sum / (columns * rows);
}

double Patch::deviation() const {
  const double centre = mean();
  double squares = 0;
  for (const float value : *this) squares += (value - centre) * (value - centre);
  return std::sqrt(squares / static_cast<double>(values_.size()));
}

double Patch::robust_deviation() const {
  constexpr double kDeviationsPerMedian = 1.4826;  // Of the normal distribution.
  std::vector<float> values(begin(), end());
  const auto middle = values.begin() + static_cast<std::ptrdiff_t>(values.size() / 2);
  std::nth_element(values.begin(), middle, values.end());
  const float median = *middle;
  for (float& value : values) value = std::abs(value - median);
  std::nth_element(values.begin(), middle, values.end());
  return kDeviationsPerMedian * *middle;
}

double Patch::quantile(Rows rows, double share) const {
  std::vector<float> values(begin() + rows.begin * width(), begin() + rows.end * width());
  const auto chosen = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), chosen, values.end());
  return *chosen;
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

double Patch::correlation(const Patch& other) const {
  const double mine = mean();
  const double theirs = other.mean();
  const double sum =
      std::inner_product(begin(), end(), other.begin(), 0.0, std::plus<>(),
                         [&](float a, float b) { return (a - mine) * (b - theirs); });
  const double most = static_cast<double>(values_.size()) * deviation() * other.deviation();
  return most > 0 ? sum / most : 0;
}

// One step of Lucas and Kanade's method, on the mean of both patches' gradients.
Point Patch::movement_since(const Patch& earlier) const {
  const float* now = begin();
  const float* then = earlier.begin();
  const int stride = width();
  const int rows = height();
  float xx = 0;
  float xy = 0;
  float yy = 0;
  float xt = 0;
  float yt = 0;
  for (int y = 1; y + 1 < rows; ++y) {
    for (int i = y * stride + 1; i + 1 < (y + 1) * stride; ++i) {
      const float dx = (now[i + 1] - now[i - 1] + then[i + 1] - then[i - 1]) / 4;
      const float dy =
          (now[i + stride] - now[i - stride] + then[i + stride] - then[i - stride]) / 4;
      const float dt = then[i] - now[i];
      xx += dx * dx;
      xy += dx * dy;
      yy += dy * dy;
      xt += dx * dt;
      yt += dy * dt;
    }
  }
  const float determinant = xx * yy - xy * xy;
  if (!(determinant > 1e-3F * xx * yy)) return {};  // Flat, or a lone edge.
  return {(yy * xt - xy * yt) / determinant, (xx * yt - xy * xt) / determinant};
}

Sampler::Sampler(int width, int height, Border border)
    : preprocess_(grey_recipe(width, height, border)) {}

Patch Sampler::operator()(const Frame& frame, const Region& region) const {
  FrameOptions as_stored = frame.options();
  as_stored.range = ColorRange::kFull;
  return Patch(preprocess_(frame.with_options(as_stored), region));
}

Sampler::Match Sampler::find(const Frame& frame, const Region& region, const Patch& earlier,
                             double reach) const {
  const double cos = std::cos(region.angle / kDegreesPerRadian);
  const double sin = std::sin(region.angle / kDegreesPerRadian);
  Match match{(*this)(frame, region), {}};
  Point total;
  for (int step = 0; step < kMostSteps; ++step) {
    const Point moved = match.patch.movement_since(earlier);
    if (std::hypot(moved.x, moved.y) < kSmallestStep) break;
    total = {std::clamp(total.x + moved.x, -reach, reach),
             std::clamp(total.y + moved.y, -reach, reach)};
    const double across = total.x * region.width / earlier.width();
    const double down = total.y * region.height / earlier.height();
    match.shift = {across * cos - down * sin, across * sin + down * cos};
    match.patch = (*this)(frame, shifted(region, match.shift));
  }
  return match;
}

}  // namespace edgert::dms
