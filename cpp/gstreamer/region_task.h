// A pipeline for each region that an earlier element has attached to the buffer.
#pragma once

#include <string>
#include <vector>

#include "edgert/pipeline.h"
#include "regions.h"

namespace edgert::gstreamer {

struct RegionChoice {
  std::vector<std::string> labels;  // Empty: every region.
  double scale = 1;
  bool square = false;
};

// The task's value.
struct RegionAnswers {
  Detections found;                    // The chosen regions, each with its answer as `then`.
  std::vector<std::size_t> positions;  // Of each, among the buffer's region_metas().
  std::vector<int> ids;
};

class RegionTask : public Task {
 public:
  RegionTask(Pipeline pipeline, RegionChoice choice);

  // The only kind of frame that process() takes: one that carries its regions.
  Frame with_regions(const Frame& frame, const std::vector<AttachedRegion>& regions) const;

  std::any process(const Frame& frame, TaskContext& context) override;
  int overlap() const override { return pipeline_.overlap(); }

 private:
  bool takes(const AttachedRegion& region) const;

  const Pipeline pipeline_;
  const RegionChoice choice_;
};

}  // namespace edgert::gstreamer
