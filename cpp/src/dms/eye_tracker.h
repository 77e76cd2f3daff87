#pragma once

#include <array>
#include <optional>

#include "dms/measures.h"
#include "dms/patch.h"
#include "dms/stage.h"

namespace edgert::dms {

// Fits the two eyes of a tracked face. Unless it is to run in full, it fits only an eye that looks
// different from when it was last fitted, and only one in a frame while the two agree.
class EyeTracker {
 public:
  // What the cascade has found of the face in this frame.
  struct Face {
    const Points& mesh;
    Pose pose;
    Light light;
    double contrast;  // In grey levels.
  };

  EyeTracker(const Stage& model, const MonitorOptions& options);

  // Fills the state's eyes and their signals.
  void observe(const Frame& frame, const Face& face, State& state, TaskContext& context);
  void reset() { fits_ = {}; }

 private:
  struct View {
    Region region;
    Patch patch;
  };
  struct Fit {
    View view;
    Eye eye;
    double time;
    bool moving;  // The lids have moved since the fit before, and may not have come to rest.
  };
  using Views = std::array<std::optional<View>, 2>;  // Left, right. Unset if hidden.

  std::optional<View> look_at(const Frame& frame, const Face& face, int side) const;
  bool changed(const Frame& frame, const Face& face, const View& view, const View& then) const;
  void fit_what_is_due(const Frame& frame, const Face& face, const Views& views, double now,
                       TaskContext& context);
  double classify(const Frame& frame, Region region, const Light& light) const;

  const Stage& model_;
  std::optional<Stage> classifier_;
  bool full_;
  Sampler sampler_{24, 12};
  std::array<std::optional<Fit>, 2> fits_;
};

}  // namespace edgert::dms
