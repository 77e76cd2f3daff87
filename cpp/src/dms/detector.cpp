#include "dms/detector.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "edgert/heads.h"

namespace edgert::dms {
namespace {

constexpr int kFineAnchors = 16 * 16 * 2;
constexpr int kAnchors = kFineAnchors + 8 * 8 * 6;
constexpr int kValuesPerAnchor = 16;
constexpr double kInputSide = 128;
constexpr double kSameFaceIou = 0.3;
constexpr double kRegionScale = 1.5;

// Centre, size and the two eyes, in the detector's pixels.
using Face = std::array<double, 8>;

Point anchor_centre(int anchor) {
  const bool fine = anchor < kFineAnchors;
  const int cells = fine ? 16 : 8;
  const int cell = fine ? anchor / 2 : (anchor - kFineAnchors) / 6;
  const int row = cell / cells;
  return {(cell % cells + 0.5) * kInputSide / cells, (row + 0.5) * kInputSide / cells};
}

Face decode(const float* regressors, int anchor) {
  const float* raw = regressors + static_cast<std::ptrdiff_t>(anchor) * kValuesPerAnchor;
  const auto [x, y] = anchor_centre(anchor);
  return {raw[0] + x, raw[1] + y, raw[2], raw[3], raw[4] + x, raw[5] + y, raw[6] + x, raw[7] + y};
}

Box box_of(const Face& face) {
  return {face[0] - face[2] / 2, face[1] - face[3] / 2, face[0] + face[2] / 2,
          face[1] + face[3] / 2};
}

}  // namespace

Detector::Detector(const std::filesystem::path& path, const SessionOptions& options)
    : stage_(path, options,
             {{"boxes", std::size_t{kAnchors} * kValuesPerAnchor}, {"scores", kAnchors}}) {}

std::optional<Region> Detector::find(const Frame& frame) const {
  const double side = std::max(frame.width(), frame.height());
  const Crop crop = stage_.run(frame, {frame.width() / 2.0, frame.height() / 2.0, side, side});
  const float* logits = crop.values("scores");
  const float* regressors = crop.values("boxes");
  const auto best = static_cast<int>(std::max_element(logits, logits + kAnchors) - logits);

  // Averaging the anchors that see the same face is steadier than taking the best alone.
  const Box best_box = box_of(decode(regressors, best));
  Face sum{};
  double total = 0;
  for (int anchor = 0; anchor < kAnchors; ++anchor) {
    if (!(logits[anchor] >= 0)) continue;  // A score below one half.
    const Face face = decode(regressors, anchor);
    if (iou(box_of(face), best_box) <= kSameFaceIou) continue;
    const double score = 1 / (1 + std::exp(-static_cast<double>(logits[anchor])));
    for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += score * face[i];
    total += score;
  }
  if (total == 0) return std::nullopt;
  for (double& value : sum) value /= total;
  return level_square(crop.to_frame.box_to_frame(box_of(sum)), kRegionScale,
                      crop.to_frame.to_frame({sum[4], sum[5]}),
                      crop.to_frame.to_frame({sum[6], sum[7]}));
}

}  // namespace edgert::dms
