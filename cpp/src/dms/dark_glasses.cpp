#include "dms/dark_glasses.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "dms/angles.h"

namespace edgert::dms {
namespace {

// A strip runs down from an eye, and is as wide as it.
constexpr int kStripColumns = 10;
constexpr int kStripRows = 12;
constexpr double kStripTop = 0.25;  // In eye widths.
constexpr double kStripLength = 1.5;
constexpr Patch::Rows kBelowEye{0, 3};
constexpr Patch::Rows kCheek{7, 12};

// Skin differs from itself by this tint. A mirrored lens may have skin's brightness, but not its
// hue.
constexpr double kSkinTint = 0.04;
constexpr double kTintWeight = 5;
constexpr double kDarkestHue = 30;  // Red, green and blue together. Below it, hue is noise.

constexpr double kWornBelow = 0.58;
constexpr double kTakenOffAbove = 0.63;
constexpr double kSmoothingSeconds = 0.4;

Recipe color_strip() {
  Recipe recipe;
  recipe.width = kStripColumns;
  recipe.height = kStripRows;
  recipe.border = Border::kEdge;
  return recipe;
}

Region strip_below(const Points& mesh, int outer, int inner) {
  const Landmark& left = mesh[kLeftEyeOuter];
  const Landmark& right = mesh[kRightEyeOuter];
  // In depth too, since a turn narrows an eye but leaves the cheek where it is.
  const double eye_width =
      std::max(std::hypot(right.x - left.x, right.y - left.y, right.z - left.z) / 3, 1.0F);
  const double roll = std::atan2(right.y - left.y, right.x - left.x);
  const double down = (kStripTop + kStripLength / 2) * eye_width;
  const Landmark& a = mesh[outer];
  const Landmark& b = mesh[inner];
  return {(a.x + b.x) / 2 - down * std::sin(roll), (a.y + b.y) / 2 + down * std::cos(roll),
          std::max(std::hypot(a.x - b.x, a.y - b.y), 1.0F), kStripLength * eye_width,
          roll * kDegreesPerRadian};
}

// Red and blue against green, whatever the brightness.
Point hue_of(const Tensor& strip, Patch::Rows rows) {
  const auto mean = [&](std::ptrdiff_t channel) {
    const float* plane = strip.floats() + channel * kStripRows * kStripColumns;
    return std::accumulate(plane + rows.begin * kStripColumns, plane + rows.end * kStripColumns,
                           0.0) /
           static_cast<double>((rows.end - rows.begin) * kStripColumns);
  };
  const double red = mean(0);
  const double green = mean(1);
  const double blue = mean(2);
  const double all = red + green + blue + kDarkestHue;
  return {(red - green) / all, (blue - green) / all};
}

}  // namespace

DarkGlasses::DarkGlasses() : grey_(kStripColumns, kStripRows), color_(color_strip()) {}

double DarkGlasses::tint(const Frame& frame, const Region& strip) const {
  const Tensor colors = color_(frame, strip);
  const Point lens = hue_of(colors, kBelowEye);
  const Point skin = hue_of(colors, kCheek);
  return std::hypot(lens.x - skin.x, lens.y - skin.y);
}

double DarkGlasses::clearness(const Frame& frame, const Region& strip) const {
  const Patch patch = grey_(frame, strip);
  // One step of the sensor tells nothing.
  const double step = 255 / (std::exp2(frame.bits()) - 1);
  const auto level = [&](Patch::Rows rows, double share) {
    return std::max(patch.quantile(rows, share) - black_level(frame), 0.0) + step;
  };
  // The darkest quarter looks past reflections.
  return std::min(level(kBelowEye, 0.25) / level(kCheek, 0.5), 1.0) -
         kTintWeight * std::max(tint(frame, strip) - kSkinTint, 0.0);
}

void DarkGlasses::look(const Frame& frame, const Points& mesh, const std::array<bool, 2>& seen,
                       double now) {
  if (!seen[0] && !seen[1]) return;
  double sum = 0;
  if (seen[0]) sum += clearness(frame, strip_below(mesh, kLeftEyeOuter, kLeftEyeInner));
  if (seen[1]) sum += clearness(frame, strip_below(mesh, kRightEyeOuter, kRightEyeInner));
  const double measured = sum / (seen[0] && seen[1] ? 2 : 1);
  const double kept = std::exp(-std::abs(now - std::exchange(time_, now)) / kSmoothingSeconds);
  clearness_ = measured + kept * (clearness_.value_or(measured) - measured);
  worn_ = *clearness_ < (worn_ ? kTakenOffAbove : kWornBelow);
}

}  // namespace edgert::dms
