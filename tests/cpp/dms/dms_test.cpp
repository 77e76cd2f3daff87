#include <gtest/gtest.h>

#include <limits>
#include <vector>

#include "dms/wall_clock.h"
#include "edgert/dms/events.h"
#include "edgert/error.h"

namespace edgert::dms {
namespace {

Signals eyes_at(double timestamp, double ratio) {
  Signals signals;
  signals.timestamp = timestamp;
  signals.face = true;
  signals.left_eye_ratio = signals.right_eye_ratio = ratio;
  return signals;
}

TEST(EventDetector, RaisesEachThresholdOfItsStructOnce) {
  Thresholds thresholds;
  thresholds.sleep_seconds = 2;
  // Moved, since its parts refer to the thresholds that it holds.
  EventDetector detector;
  detector = EventDetector(thresholds);
  std::vector<Event> ended;
  for (int frame = 0; frame < 50; ++frame) {
    const bool shut = frame >= 10 && frame < 40;
    const Assessment judged = detector.update(eyes_at(frame / 10.0, shut ? 0.07 : 0.3));
    EXPECT_EQ(judged.eyes, shut ? Eyes::kClosed : Eyes::kOpen);
    ended.insert(ended.end(), judged.ended.begin(), judged.ended.end());
  }
  ASSERT_EQ(ended.size(), 2U);
  EXPECT_EQ(name_of(ended[0].kind), "microsleep");
  EXPECT_EQ(ended[1].kind, EventKind::kSleep);
  EXPECT_EQ(ended[1].start, 1);
  EXPECT_EQ(ended[1].raised, 3);
  EXPECT_EQ(ended[1].end, 4);
}

// Under the sanitizers, this shows that no signal can index past a histogram.
TEST(EventDetector, KeepsOpennessInRangeForAnyRatioAndPose) {
  EventDetector detector;
  double time = 0;
  for (const double value : {-1e300, -1.0, 0.0, 1.0, 1e300}) {
    Signals signals = eyes_at(time += 1, value);
    signals.head_yaw = signals.iris_yaw = signals.iris_pitch = value;
    const double openness = detector.update(signals).openness.value_or(0);
    EXPECT_TRUE(openness >= 0 && openness <= 1) << value;
  }
  EXPECT_THROW(detector.update(eyes_at(std::numeric_limits<double>::infinity(), 0.3)),
               InvalidInput);
}

void arrive(WallClock& clock, int frames, double fps, double from = 0) {
  for (int frame = 0; frame < frames; ++frame) clock.check(from + frame / fps);
}

TEST(WallClock, RefusesARecordingAndNotACamera) {
  WallClock clock;
  EXPECT_THROW(arrive(clock, 200, 300), InvalidInput);
  clock.restart();
  EXPECT_NO_THROW(arrive(clock, 200, 120));
  EXPECT_NO_THROW(arrive(clock, 2000, 1000, 2));  // The camera's frames were held up.
  clock.restart();
  EXPECT_NO_THROW(arrive(clock, 60, 1000));  // It begins with those in its buffer.
  EXPECT_NO_THROW(arrive(clock, 200, 30, 0.06));
}

TEST(Thresholds, AreSetByNameAndChecked) {
  Thresholds thresholds;
  thresholds.set("zero_yaw", -20);
  EXPECT_EQ(thresholds.zero_yaw, -20);
  EXPECT_THROW(thresholds.set("zero", 1), InvalidInput);
  EXPECT_THROW(thresholds.set("sleep_seconds", std::nullopt), InvalidInput);
  thresholds.close_below = 0.9;
  EXPECT_THROW(EventDetector{thresholds}, InvalidInput);
}

}  // namespace
}  // namespace edgert::dms
