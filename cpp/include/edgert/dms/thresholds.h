#pragma once

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "edgert/api.h"

namespace edgert::dms {

// Every number that turns signals into events. Python's keywords and the TOML file use these names.
struct EDGERT_API Thresholds {
  // Eyes. A level that is unset is learned from the driver.
  std::optional<double> open_level;    // The aspect ratio of an open eye...
  std::optional<double> closed_level;  // ...and of a closed one, which never reaches zero.
  double level_seconds = 30;           // Each level is held once it has been seen for this long.
  double close_below = 0.4;            // The openness at which open eyes become closed...
  double open_above = 0.55;            // ...and at which they open again. The gap stops flicker.
  double covered_below = 0.12;         // An eye with less contrast cannot be seen...
  double hidden_degrees = 65;          // ...nor can those of a face this far from the camera.
  double hidden_seconds = 8;           // Of eyes that cannot be seen, until kDegraded.
  double microsleep_seconds = 1;       // A shorter closure is a blink.
  double sleep_seconds = 3;
  double unresponsive_seconds = 6;  // Of one closure, or of one glance away.

  // PERCLOS.
  double perclos_below = 0.2;          // The openness that counts as shut: 0.2 is P80.
  double perclos_blink_seconds = 0.4;  // Shorter closures are left out.
  double perclos_window_seconds = 60;
  double perclos_valid_seconds = 30;  // Of seen eyes in the window, before kDrowsy can be raised.
  double drowsy_above = 0.15;

  // Mouth.
  double yawn_above = 0.5;  // Lip gap over mouth width.
  double yawn_seconds = 1.5;

  // Attention. The zero is the head's pose, as the camera sees it, when it faces the road. If
  // neither angle is set it is learned; if one is, the other is 0.
  std::optional<double> zero_yaw;
  std::optional<double> zero_pitch;
  double zero_seconds = 8;   // Learning the zero takes at least this long.
  double away_degrees = 30;  // Between the road and the head or the gaze, in any direction.
  double down_degrees = 25;  // The same, for a look down.
  double distraction_seconds = 3;
  double short_distraction_seconds = 10;  // Away in total...
  double short_distraction_window_seconds = 30;
  std::optional<double> short_distraction_reset_seconds;  // On the road, to clear it. Unset: 2.

  // The picture, in grey levels from 0 to 255.
  double dark_below = 20;       // Brightness.
  double blocked_below = 6;     // Contrast.
  double frozen_below = 0.001;  // Change.
  double degraded_seconds = 2;
  double no_driver_seconds = 3;

  // Alerts.
  double moving_kmh = 20;       // Below this speed there is no alert, and the zero is not learned.
  double speed_seconds = 3;     // An older speed is unknown, which counts as moving.
  double recovery_seconds = 2;  // Of attention, before an alert falls.

  // The longest loss of the face, the eyes or the frames that a timer runs through.
  double max_gap_seconds = 1.2;

  // For configuration by name. Throws InvalidInput for an unknown name, or if what cannot be unset
  // is given no value.
  void set(std::string_view name, std::optional<double> value);
  std::vector<std::pair<std::string_view, std::optional<double>>> values() const;

  // Throws InvalidInput for a value that is out of range or that contradicts another.
  void validate() const;
};

}  // namespace edgert::dms
