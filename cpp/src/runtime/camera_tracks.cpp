#include "runtime/camera_tracks.h"

#include <vector>

namespace edgert {

void CameraTracks::follow(Detections& found, const FramePlace& place) {
  // The wall clock would make the ids of a recording depend on the speed of the machine.
  constexpr double kUntimedFps = 30;
  const double seconds =
      place.timestamp.value_or(seconds_ + static_cast<double>(place.index - index_) / kUntimedFps);
  std::vector<Box> boxes;
  std::vector<float> scores;
  std::vector<int> classes;
  for (const Detection& each : found.items) {
    boxes.push_back(each.bounds());
    scores.push_back(each.score);
    classes.push_back(each.index);
  }
  const std::vector<std::int64_t> ids = tracker_.update(boxes, scores, classes, seconds);
  for (std::size_t i = 0; i < ids.size(); ++i) found.items[i].track = ids[i];
  found.has_tracks = true;
  index_ = place.index;
  seconds_ = seconds;
}

}  // namespace edgert
