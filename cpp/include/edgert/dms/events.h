// From what each frame shows to events. No model, clock or pixel is involved.
#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "edgert/api.h"
#include "edgert/dms/thresholds.h"
#include "edgert/fields.h"
#include "edgert/names.h"

namespace edgert::dms {

// What was measured in one frame, before any threshold or calibration. What is unset, or not
// finite, was not measured. Left and right are the image's. Angles are degrees, positive toward the
// image's right, up and clockwise.
struct Signals {
  double timestamp = 0;  // Seconds, at capture.
  bool face = false;     // Without a face, the signals of its eyes, mouth and pose are not read.

  std::optional<double> left_eye_ratio;  // Lid gap over eye width.
  std::optional<double> right_eye_ratio;
  std::optional<double> left_eye_open;  // A classifier's probability, used in place of the ratios.
  std::optional<double> right_eye_open;
  std::optional<double> left_eye_contrast;  // As a share of the face's contrast.
  std::optional<double> right_eye_contrast;
  std::optional<double> mouth_ratio;  // Lip gap over mouth width.
  std::optional<double> head_yaw;     // From the camera's axis.
  std::optional<double> head_pitch;
  std::optional<double> head_roll;
  std::optional<double> iris_yaw;  // From the direction of the head.
  std::optional<double> iris_pitch;

  // Read only without a face. With none of them, the head's last movement tells if it is there.
  std::optional<double> lost_yaw;  // Someone is still there, and their head points about this way.
  std::optional<double> lost_pitch;
  std::optional<double> seat_empty;  // 1 if the driver was looked for, and nobody is there.

  // The picture, in grey levels from 0 to 255.
  std::optional<double> brightness;  // The mean.
  std::optional<double> contrast;    // The standard deviation.
  std::optional<double> change;      // The mean absolute difference from the frame before.
  std::optional<double> unlit;       // 1 for a dark frame between lit ones, as with a strobe.

  std::optional<double> speed_kmh;  // The vehicle's. Unset: the one before, until it is too old.
  std::optional<double> speed_age;  // Seconds since that speed was read. Unset is 0.
};

// Any member but `timestamp` and `face`, by its name. Throws InvalidInput, listing the names.
EDGERT_API std::optional<double>& find_signal(Signals& signals, std::string_view name);

// Eyes that cannot be seen are kUnknown: never open, never closed.
enum class Eyes { kUnknown, kOpen, kClosed };

enum class EventKind {
  kBlink,  // Raised as it ends, since only then is it known not to be a microsleep.
  kMicrosleep,
  kSleep,
  kUnresponsive,
  kYawn,
  kDistraction,
  kShortDistraction,
  kDrowsy,
  kNoDriver,
  kDegraded,
};

// The first two explain kUnresponsive, and the rest kDegraded.
enum class Cause { kClosed, kAway, kDark, kBlocked, kFrozen, kSilent, kHidden };

// Times are the signals' timestamps.
struct Event {
  EventKind kind = EventKind::kBlink;
  double start = 0;           // When its condition began.
  double raised = 0;          // When its threshold was crossed.
  std::optional<double> end;  // Unset while it lasts.
  std::optional<Cause> cause;
};

// What the signals so far say about one frame.
struct Assessment {
  Eyes eyes = Eyes::kUnknown;
  std::optional<double> openness;  // 0 at the closed level to 1 at the open level.
  std::optional<double> yaw;       // From the road.
  std::optional<double> pitch;
  std::optional<double> roll;      // From the image's horizontal.
  std::optional<double> gaze_yaw;  // Head and iris together. Needs open eyes.
  std::optional<double> gaze_pitch;
  std::optional<bool> away;  // From the road. Also true of a head that has turned out of sight.
  std::optional<double> perclos;  // The share of the time with seen eyes in which they were shut.
  double perclos_valid = 0;       // The share of the window so far in which the eyes were seen.

  int alert = 0;                    // 0 for none, 1 advisory, 2 warning, 3 urgent.
  std::optional<double> speed_kmh;  // The latest, unless it is too old. Unset counts as moving.

  bool silent = false;  // There was no frame: this is of EventDetector::update_silence().

  std::vector<Event> events;  // Raised by this frame.
  std::vector<Event> ended;   // Ended by this frame.
  std::vector<Event> active;  // Raised, now or earlier, and not yet ended.
};

EDGERT_API void add_fields(Fields& fields, const Signals& signals);
EDGERT_API void add_fields(Fields& fields, const Event& event);
// One frame. A line has the signals as they are, since a replay must see what the monitor saw.
EDGERT_API void add_fields(Fields& fields, const Signals& signals, const Assessment& judged);

// A pure state machine: the same signals give the same events. For one thread at a time.
class EDGERT_API EventDetector {
 public:
  // Throws InvalidInput.
  explicit EventDetector(const Thresholds& thresholds = {});
  EventDetector(EventDetector&& other) noexcept;
  EventDetector& operator=(EventDetector&& other) noexcept;
  ~EventDetector();

  const Thresholds& thresholds() const;

  // A timestamp that runs backwards ends every event and restarts every timer; what has been
  // learned stays. Throws InvalidInput if the timestamp is not finite, or if it is more than
  // max_gap_seconds late while half of the latest frames were too: no timer runs at such a rate.
  Assessment update(const Signals& signals);
  // Says that no frame has come by `timestamp`. That raises kDegraded once silence_limit() has
  // passed since the latest frame, and at once if there has been none. The next frame ends it.
  Assessment update_silence(double timestamp);
  // The same, with the vehicle's speed. No other signal is read.
  Assessment update_silence(const Signals& signals);
  // In seconds: degraded_seconds, or more for a camera that is slow within max_gap_seconds.
  double silence_limit() const;
  // Forgets everything, as for another driver.
  void reset();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace edgert::dms

namespace edgert {
EDGERT_NAMED_ENUM(dms::Cause);
EDGERT_NAMED_ENUM(dms::EventKind);
EDGERT_NAMED_ENUM(dms::Eyes);
}  // namespace edgert
