#include "dms/rate_check.h"

#include <algorithm>
#include <cstddef>
#include <iomanip>
#include <sstream>
#include <utility>

#include "dms/timers.h"
#include "edgert/error.h"

namespace edgert::dms {

void RateCheck::check(double time) {
  constexpr std::size_t kStepsKept = 8;
  constexpr std::size_t kFewestGaps = 3;
  const double step = time - std::exchange(previous_, time).value_or(time);
  if (step < 0) steps_.clear();
  if (step <= 0) return;
  steps_.push_back(step);
  if (steps_.size() > kStepsKept) steps_.pop_front();

  const auto is_gap = [&](double seconds) { return !at_least(max_gap_, seconds); };
  const auto gaps = static_cast<std::size_t>(std::count_if(steps_.begin(), steps_.end(), is_gap));
  if (!is_gap(step) || gaps < kFewestGaps || 2 * gaps < steps_.size()) return;
  std::ostringstream text;
  text << std::setprecision(3) << "the frame rate is " << 1 / step << " fps (frames are " << step
       << " s apart), but no event can be timed across more than " << max_gap_
       << " s; give timestamps in seconds and not in milliseconds, use a faster source, "
          "or raise max_gap_seconds";
  throw InvalidInput(text.str());
}

}  // namespace edgert::dms
