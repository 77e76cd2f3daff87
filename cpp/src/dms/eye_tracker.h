#pragma once

#include <array>
#include <optional>

#include "dms/dark_glasses.h"
#include "dms/measures.h"
#include "dms/patch.h"
#include "dms/posture.h"
#include "dms/stage.h"

namespace edgert::dms {

// Follows the two eyes of a tracked face. They come with each fit of the attention mesh. Beside the
// plain mesh it runs the eye model: unless in full, only on an eye that looks different from when
// it was last fitted, and only on one in a frame while the two agree.
class EyeTracker {
 public:
  // What the cascade has found of the face in this frame.
  struct Face {
    const Points& mesh;
    Pose pose;
    Light light;
    double contrast;  // In grey levels.
  };

  // `model` is the eye model, if there is one, and must outlive this.
  EyeTracker(const std::optional<Stage>& model, const MonitorOptions& options);

  // Whether the eyes come with the mesh, and have changed since it was fitted.
  bool need_the_mesh(const Frame& frame, const Points& mesh, double contrast) const;
  // Fills the state's eyes and their signals. `fitted` is set if the mesh has just given them.
  void observe(const Frame& frame, const Face& face,
               const std::optional<std::array<Eye, 2>>& fitted, State& state, TaskContext& context);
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

  std::optional<View> look_at(const Frame& frame, const Points& mesh, int side) const;
  bool changed(const Frame& frame, double contrast, const View& view, const View& then) const;
  void keep_fit(int side, const View& view, Eye eye, double now);
  void fit_what_is_due(const Frame& frame, const Face& face, const Views& views, double now,
                       TaskContext& context);
  double classify(const Frame& frame, Region region, const Light& light) const;

  const std::optional<Stage>& model_;
  std::optional<Stage> classifier_;
  bool full_;
  DarkGlasses glasses_;
  Posture posture_;
  Sampler sampler_{24, 12};
  std::array<std::optional<Fit>, 2> fits_;
};

}  // namespace edgert::dms
