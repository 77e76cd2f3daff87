// What the models of the face cascade have in common.
#pragma once

#include <string_view>
#include <vector>

#include "dms/patch.h"
#include "edgert/dms/monitor.h"
#include "edgert/model.h"

namespace edgert::dms {

// The outputs for one crop, and the map from its pixels to the frame's.
struct Crop {
  NamedTensors outputs;
  Transform to_frame;

  // An output's values, which live as long as this object.
  const float* values(std::string_view output) const;
  // The first `count` x, y, z triples of an output, in frame coordinates.
  std::vector<Landmark> landmarks(std::string_view output, int count) const;
};

class Stage {
 public:
  struct Output {
    std::string_view name;
    std::size_t size;
  };

  // Throws unless the model has `outputs`.
  Stage(const Model& model, std::vector<Output> outputs);

  // Crops the square `region` as MediaPipe does, which is what its models were trained on. If
  // `light` is dim, the model sees a grey crop with its levels stretched.
  Crop run(const Frame& frame, const Region& region, const Light& light) const;

 private:
  NamedTensors run_levelled(const Frame& frame, const Region& region, const Light& light) const;

  Model model_;
  std::vector<Output> needed_;
  Sampler grey_;
};

// Each throws ModelError unless all that is `needed` is there. ONNX Runtime lets a model return
// another shape than it declares, so the second checks every run. It converts to float32.
void check_declared(const Session& session, const std::vector<Stage::Output>& needed);
NamedTensors checked_floats(const Session& session, NamedTensors outputs,
                            const std::vector<Stage::Output>& needed);

// How many values a tensor holds when each free dimension is 1.
std::size_t item_size(const Shape& shape);

// A square on the centre of `box`, `scale` times its longer side, turned so that `from` to `to` is
// level.
Region level_square(const Box& box, double scale, Point from, Point to);

}  // namespace edgert::dms
