#include "edgert/dms/thresholds.h"

#include <sstream>
#include <string>
#include <type_traits>

#include "dms/calibration.h"
#include "edgert/error.h"

namespace edgert::dms {
namespace {

struct Range {
  double lowest;
  double highest;
};

constexpr Range kShare{0, 1};
constexpr Range kSeconds{0, 3600};
constexpr Range kWindow{1, 3600};
constexpr Range kDirection{-90, 90};
constexpr Range kCone{1, 180};
constexpr Range kGrey{0, 255};

// Calls visit(name, field, range) for each field of `all`, which may be const.
template <typename All, typename Visit>
void for_each_field(All& all, const Visit& visit) {
#define EDGERT_FIELD(name, range) visit(std::string_view(#name), all.name, range)
  EDGERT_FIELD(open_level, kShare);
  EDGERT_FIELD(closed_level, kShare);
  EDGERT_FIELD(level_seconds, kWindow);
  EDGERT_FIELD(close_below, kShare);
  EDGERT_FIELD(open_above, kShare);
  EDGERT_FIELD(covered_below, kShare);
  EDGERT_FIELD(hidden_degrees, kCone);
  EDGERT_FIELD(hidden_seconds, kSeconds);
  EDGERT_FIELD(microsleep_seconds, kSeconds);
  EDGERT_FIELD(sleep_seconds, kSeconds);
  EDGERT_FIELD(unresponsive_seconds, kSeconds);
  EDGERT_FIELD(perclos_below, kShare);
  EDGERT_FIELD(perclos_blink_seconds, kSeconds);
  EDGERT_FIELD(perclos_window_seconds, kWindow);
  EDGERT_FIELD(perclos_valid_seconds, kSeconds);
  EDGERT_FIELD(drowsy_above, kShare);
  EDGERT_FIELD(yawn_above, (Range{0, 2}));
  EDGERT_FIELD(yawn_seconds, kSeconds);
  EDGERT_FIELD(zero_yaw, kDirection);
  EDGERT_FIELD(zero_pitch, kDirection);
  EDGERT_FIELD(zero_seconds, kWindow);
  EDGERT_FIELD(away_degrees, kCone);
  EDGERT_FIELD(down_degrees, kCone);
  EDGERT_FIELD(distraction_seconds, kSeconds);
  EDGERT_FIELD(short_distraction_seconds, kSeconds);
  EDGERT_FIELD(short_distraction_window_seconds, kWindow);
  EDGERT_FIELD(short_distraction_reset_seconds, kSeconds);
  EDGERT_FIELD(dark_below, kGrey);
  EDGERT_FIELD(blocked_below, kGrey);
  EDGERT_FIELD(frozen_below, kGrey);
  EDGERT_FIELD(degraded_seconds, kSeconds);
  EDGERT_FIELD(no_driver_seconds, kSeconds);
  EDGERT_FIELD(moving_kmh, (Range{0, 500}));
  EDGERT_FIELD(speed_seconds, kSeconds);
  EDGERT_FIELD(recovery_seconds, kSeconds);
  EDGERT_FIELD(max_gap_seconds, (Range{0.01, 3600}));
#undef EDGERT_FIELD
}

template <typename... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  throw InvalidInput(text.str());
}

}  // namespace

void Thresholds::set(std::string_view name, std::optional<double> value) {
  bool found = false;
  std::string names;
  for_each_field(*this, [&](std::string_view each, auto& field, Range /*range*/) {
    names.append(names.empty() ? "" : ", ").append(each);
    if (each != name) return;
    found = true;
    if constexpr (std::is_same_v<decltype(field), double&>) {
      if (!value) refuse("the threshold ", name, " needs a number");
      field = *value;
    } else {
      field = value;
    }
  });
  if (!found) refuse("unknown threshold '", name, "'; use one of: ", names);
}

std::vector<std::pair<std::string_view, std::optional<double>>> Thresholds::values() const {
  std::vector<std::pair<std::string_view, std::optional<double>>> all;
  for_each_field(*this, [&](std::string_view name, std::optional<double> value, Range /*range*/) {
    all.emplace_back(name, value);
  });
  return all;
}

void Thresholds::validate() const {
  for_each_field(*this, [](std::string_view name, std::optional<double> value, Range range) {
    if (!value || (range.lowest <= *value && *value <= range.highest)) return;
    refuse(name, " is ", *value, ", but it must be ", range.lowest, " to ", range.highest);
  });
  const auto in_order = [](bool ordered, const char* low_name, double low, const char* high_name,
                           double high) {
    if (ordered) return;
    refuse(low_name, " is ", low, " and ", high_name, " ", high,
           ", but the first must lie below the second");
  };
  const double open = open_level.value_or(kUsualOpenLevel);
  const double closed = closed_level.value_or(0);
  in_order(closed < open, "closed_level", closed, "open_level", open);
  in_order(close_below < open_above, "close_below", close_below, "open_above", open_above);
  in_order(perclos_valid_seconds <= perclos_window_seconds, "perclos_valid_seconds",
           perclos_valid_seconds, "perclos_window_seconds", perclos_window_seconds);
  in_order(short_distraction_seconds <= short_distraction_window_seconds,
           "short_distraction_seconds", short_distraction_seconds,
           "short_distraction_window_seconds", short_distraction_window_seconds);
}

}  // namespace edgert::dms
