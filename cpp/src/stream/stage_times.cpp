#include "stream/stage_times.h"

#include <algorithm>
#include <cmath>

namespace edgert::streaming {
namespace {

// Each bucket is 1% longer than the one before, from 0.1 microseconds to about five hours.
constexpr double kShortest = 1e-7;
constexpr double kLogStep = 0.01;
constexpr int kBuckets = 2600;
// Names made from a frame's number would otherwise take a histogram each, for ever.
constexpr std::size_t kMostStages = 64;

}  // namespace

void StageTimes::add(std::string_view stage, double seconds) {
  if (!std::isfinite(seconds) || seconds < 0) seconds = 0;
  auto found = std::find_if(histograms_.begin(), histograms_.end(),
                            [&](const Histogram& each) { return each.stage == stage; });
  if (found == histograms_.end()) {
    if (histograms_.size() >= kMostStages && stage != "other") return add("other", seconds);
    found = histograms_.insert(found, {std::string(stage), std::vector<std::int64_t>(kBuckets)});
  }
  const double bucket = std::log(std::max(seconds / kShortest, 1.0)) / kLogStep;
  ++found->buckets[static_cast<int>(std::min<double>(bucket, kBuckets - 1))];
  ++found->count;
  found->total += seconds;
  found->longest = std::max(found->longest, seconds);
}

double StageTimes::Histogram::percentile(double share) const {
  const auto rank = static_cast<std::int64_t>(std::ceil(share * static_cast<double>(count)));
  int bucket = 0;
  for (std::int64_t seen = buckets[0]; seen < rank; seen += buckets[bucket]) ++bucket;
  return std::min(kShortest * std::exp((bucket + 0.5) * kLogStep), longest);
}

std::vector<StageStats> StageTimes::summary() const {
  std::vector<StageStats> stats;
  stats.reserve(histograms_.size());
  for (const Histogram& each : histograms_) {
    stats.push_back({each.stage, each.count, 1e3 * each.total / static_cast<double>(each.count),
                     1e3 * each.percentile(0.50), 1e3 * each.percentile(0.95),
                     1e3 * each.percentile(0.99), 1e3 * each.longest});
  }
  return stats;
}

}  // namespace edgert::streaming
