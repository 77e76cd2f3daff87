// What the three models of the face cascade have in common.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <string_view>
#include <vector>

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

  // Throws unless the model is there and has `outputs`.
  Stage(const std::filesystem::path& path, const SessionOptions& options,
        std::initializer_list<Output> outputs);

  // Crops as MediaPipe does, which is what its models were trained on.
  Crop run(const Frame& frame, const Region& region) const;

 private:
  [[noreturn]] void refuse(const Output& needed) const;

  Model model_;
  std::vector<Output> needed_;
};

// A square on the centre of `box`, `scale` times its longer side, turned so that `from` to `to` is
// level.
Region level_square(const Box& box, double scale, Point from, Point to);

}  // namespace edgert::dms
