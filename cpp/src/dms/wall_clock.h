#pragma once

namespace edgert::dms {

// Frames without timestamps are taken to come from a camera as it captures them. This checks that
// guess by their pace.
class WallClock {
 public:
  // `now` is the time of such a frame's arrival. Throws InvalidInput while the frames come
  // faster than a camera's would, unless they have once kept a camera's pace.
  void check(double now);
  void restart() { *this = {}; }

 private:
  double first_ = 0;
  int frames_ = 0;
  bool live_ = false;
};

}  // namespace edgert::dms
