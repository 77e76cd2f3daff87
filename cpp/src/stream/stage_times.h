#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "edgert/stream.h"

namespace edgert::streaming {

// A histogram for each stage, so that memory stays the same however long a stream runs.
class StageTimes {
 public:
  void add(std::string_view stage, double seconds);
  // In the order that the stages first appeared.
  std::vector<StageStats> summary() const;

 private:
  struct Histogram {
    std::string stage;
    std::vector<std::int64_t> buckets;
    std::int64_t count = 0;
    double total = 0;
    double longest = 0;

    double percentile(double share) const;
  };

  std::vector<Histogram> histograms_;
};

}  // namespace edgert::streaming
