// Matching two answers, and the verdict on the sum of many.
#include "edgert/agreement.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <iomanip>
#include <tuple>
#include <type_traits>

#include "base/text.h"
#include "edgert/error.h"
#include "heads/formats.h"
#include "heads/overlap.h"

namespace edgert {
namespace {

constexpr double kSameBoxIou = 0.5;
constexpr double kSameAreaIou = 0.7;
constexpr double kLeastMeanIou = 0.85;
constexpr double kPointSlack = 0.05;  // Their mean distance, as a share of the box's diagonal.
constexpr float kVisiblePoint = 0.5F;
constexpr double kInstanceSlack = 0.02;  // Of the box's area.
constexpr double kAreaSlack = 0.005;     // Of the frame's area.
// Noise moves a few unclear findings, and both ways alike. These are shares of all findings.
constexpr double kMostCrossing = 1.0 / 3;
constexpr double kMostNetCrossing = 0.2;

bool points_agree(const Detection& ours, const Detection& theirs) {
  if (ours.keypoints.size() != theirs.keypoints.size()) return false;
  const double slack =
      kPointSlack * std::hypot(ours.box.x2 - ours.box.x1, ours.box.y2 - ours.box.y1);
  double excess = 0;
  double score_excess = 0;
  for (std::size_t i = 0; i < ours.keypoints.size(); ++i) {
    const Keypoint& a = ours.keypoints[i];
    const Keypoint& b = theirs.keypoints[i];
    if (a.score < kVisiblePoint) continue;
    excess += std::hypot(a.x - b.x, a.y - b.y) - slack;
    score_excess += std::abs(a.score - b.score) - kVisiblePoint / 2;
  }
  return excess <= 0 && score_excess <= 0;
}

bool masks_agree(const Detection& ours, const Detection& theirs) {
  if (!ours.mask || !theirs.mask) return !ours.mask && !theirs.mask;
  const PixelOverlap overlap = patch_overlap(ours.mask->patch(), theirs.mask->patch());
  const double area = (ours.box.x2 - ours.box.x1) * (ours.box.y2 - ours.box.y1);
  return overlap.iou() >= kSameAreaIou || overlap.differing() <= kInstanceSlack * area;
}

// The score from which a detection is clear.
double clear_score(const Detections& found, const HeadOptions& head) {
  double threshold = head.min_score.value_or(usual_min_score(head.format));
  // A full list is cut at its last score.
  if (found.items.size() >= static_cast<std::size_t>(head.max_boxes.value_or(kUsualMaxBoxes)))
    threshold = found.items.back().score;
  return threshold + (1 - threshold) / 3;
}

Agreement match_kind(const Detections& ours, const Detections& theirs, const HeadOptions& head) {
  const double clear = std::max(clear_score(ours, head), clear_score(theirs, head));
  Agreement counts;
  std::vector<bool> taken(theirs.items.size());
  for (const Detection& found : ours.items) {
    std::size_t partner = taken.size();
    double best = kSameBoxIou;
    for (std::size_t i = 0; i < taken.size(); ++i) {
      if (taken[i] || theirs.items[i].index != found.index) continue;
      const double overlap = box_overlap(found, theirs.items[i]);
      if (overlap > best) std::tie(partner, best) = std::pair(i, overlap);
    }
    const Detection* other = partner < taken.size() ? &theirs.items[partner] : nullptr;
    if (other != nullptr) taken[partner] = true;
    if (found.score >= clear) ++counts.clear;
    if (other != nullptr && points_agree(found, *other) && masks_agree(found, *other)) {
      ++counts.kept;
      counts.overlap += best;
      counts.score_shift += std::abs(found.score - other->score);
    } else {
      ++(found.score >= clear ? counts.lost : counts.faded);
    }
  }
  for (std::size_t i = 0; i < taken.size(); ++i) {
    if (!taken[i]) ++(theirs.items[i].score >= clear ? counts.added : counts.risen);
  }
  return counts;
}

// Whether class `index` scores at least half as well as the best. One that is not listed may score
// as well as the last that is.
bool is_near_best(const Classes& ranking, int index) {
  const auto& items = ranking.items;
  const auto listed = std::find_if(items.begin(), items.end(),
                                   [&](const ClassScore& each) { return each.index == index; });
  const float score = (listed == items.end() ? items.back() : *listed).score;
  return items.size() > 1 && items[0].score - score <= std::abs(items[0].score) / 2;
}

Agreement match_kind(const Classes& ours, const Classes& theirs, const HeadOptions& /*head*/) {
  if (ours.items.empty() || theirs.items.empty())
    throw InvalidInput("match: an answer has no classes");
  const ClassScore& best = ours.items[0];
  const ClassScore& other = theirs.items[0];
  Agreement counts;
  if (best.index == other.index) {
    counts.kept = counts.clear = 1;
    counts.overlap = 1;
    counts.score_shift = std::abs(best.score - other.score);
  } else if (is_near_best(ours, other.index) && is_near_best(theirs, best.index)) {
    counts.faded = counts.risen = 1;
  } else {
    counts.lost = counts.clear = 1;
  }
  return counts;
}

Agreement match_kind(const Mask& ours, const Mask& theirs, const HeadOptions& /*head*/) {
  if (ours.classes.shape() != theirs.classes.shape()) {
    throw InvalidInput(concat("match: the masks are ", to_string(ours.classes.shape()), " and ",
                              to_string(theirs.classes.shape())));
  }
  using Areas = std::array<std::int64_t, kUnseen + 1>;
  Areas our_area{};
  Areas their_area{};
  Areas shared{};
  const auto* a = static_cast<const std::uint8_t*>(ours.classes.data());
  const auto* b = static_cast<const std::uint8_t*>(theirs.classes.data());
  for (std::size_t i = 0; i < ours.classes.size(); ++i) {
    ++our_area[a[i]];
    ++their_area[b[i]];
    shared[a[i]] += a[i] == b[i] ? 1 : 0;
  }
  const double slack = kAreaSlack * static_cast<double>(ours.classes.size());
  Agreement counts;
  for (int index = 1; index < kUnseen; ++index) {
    const PixelOverlap overlap{shared[index], our_area[index] + their_area[index] - shared[index]};
    if (overlap.either == 0) continue;
    const bool is_clear = overlap.differing() > slack;
    if (our_area[index] == 0) {
      ++(is_clear ? counts.added : counts.risen);
    } else if (overlap.iou() >= kSameAreaIou) {
      ++counts.kept;
      counts.overlap += overlap.iou();
    } else {
      ++(is_clear ? counts.lost : counts.faded);
    }
  }
  counts.clear = counts.kept + counts.lost;
  return counts;
}

Agreement match_kind(const NamedTensors& ours, const NamedTensors& theirs,
                     const HeadOptions& /*head*/) {
  Agreement counts;
  for (const auto& [name, tensor] : ours) {
    for (const Agreement& channel : match_responses(tensor, find_tensor(theirs, name)))
      counts += channel;
  }
  return counts;
}

// Whether `count` is more than `share` of `total`, with 1 in 25 not more than 1 - 0.96.
bool is_beyond(std::int64_t count, double share, std::int64_t total) {
  return static_cast<double>(count) > share * static_cast<double>(total) + 1e-9;
}

}  // namespace

Agreement& Agreement::operator+=(const Agreement& more) {
  kept += more.kept;
  lost += more.lost;
  added += more.added;
  faded += more.faded;
  risen += more.risen;
  clear += more.clear;
  overlap += more.overlap;
  score_shift += more.score_shift;
  return *this;
}

Agreement match(const Answer& reference, const Answer& candidate, const HeadOptions& head) {
  head.validate();
  if (reference.index() != candidate.index())
    throw InvalidInput("match: the two answers come from different kinds of head");
  return std::visit(
      [&](const auto& ours) {
        return match_kind(ours, std::get<std::decay_t<decltype(ours)>>(candidate), head);
      },
      reference);
}

std::vector<std::string> faults_of(const Agreement& total, double least_kept) {
  const std::int64_t found = total.found();
  if (found > 0 && total.kept == 0 && least_kept > 0)
    return {concat("it keeps none of the reference's ", found)};
  std::vector<std::string> faults;
  const std::int64_t clear = total.clear > 0 ? total.clear : found;
  const double spare = 1 - least_kept;
  const std::string allowed = concat(", where ", spare * 100, "% is allowed");
  if (is_beyond(total.lost, spare, clear))
    faults.push_back(concat("it loses ", total.lost, " of ", clear, " clear ones", allowed));
  if (is_beyond(total.added, spare, clear))
    faults.push_back(concat("it adds ", total.added, " to ", clear, " clear ones", allowed));
  const auto drifts = [&](std::int64_t one_way, std::int64_t other_way) {
    const std::int64_t net = one_way - other_way;
    return (one_way > 1 && is_beyond(one_way, std::max(kMostCrossing, spare), found)) ||
           (net > 1 && is_beyond(net, std::max(kMostNetCrossing, spare), found));
  };
  if (drifts(total.faded, total.risen))
    faults.push_back(concat(total.faded, " weak ones of ", found, " are gone, too many for noise"));
  if (drifts(total.risen, total.faded))
    faults.push_back(
        concat(total.risen, " weak ones are new beside ", found, ", too many for noise"));
  const double least_iou = std::min(kLeastMeanIou, least_kept);
  const double mean_iou = total.kept > 0 ? total.overlap / static_cast<double>(total.kept) : 1;
  if (mean_iou < least_iou) {
    faults.push_back(concat(std::fixed, std::setprecision(2), "those that it keeps have moved: ",
                            "their mean IoU is ", mean_iou, ", below ", least_iou));
  }
  return faults;
}

}  // namespace edgert
