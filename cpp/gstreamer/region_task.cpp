#include "region_task.h"

#include <algorithm>
#include <utility>

namespace edgert::gstreamer {
namespace {

// Stands in as a frame's owner, which is the one thing that a stream carries along with it.
struct RegionCargo {
  std::shared_ptr<const void> pixels;
  RegionAnswers unanswered;
};

}  // namespace

RegionTask::RegionTask(Pipeline pipeline, RegionChoice choice)
    : pipeline_(std::move(pipeline)), choice_(std::move(choice)) {
  pipeline_.max_batch();  // Makes its trial now, and not in the middle of the first crowded frame.
}

bool RegionTask::takes(const AttachedRegion& region) const {
  const std::vector<std::string>& labels = choice_.labels;
  if (labels.empty()) return !region.is_frame;
  return std::find(labels.begin(), labels.end(), region.found.label) != labels.end();
}

Frame RegionTask::with_regions(const Frame& frame,
                               const std::vector<AttachedRegion>& regions) const {
  RegionAnswers chosen;
  Detections& found = chosen.found;
  found.frame_size = {frame.width(), frame.height()};
  found.has_labels = found.has_then = true;
  for (std::size_t i = 0; i < regions.size(); ++i) {
    if (!takes(regions[i])) continue;
    const Detection& each = found.items.emplace_back(regions[i].found);
    found.has_angles |= each.angle.has_value();
    found.has_tracks |= each.track.has_value();
    chosen.positions.push_back(i);
    chosen.ids.push_back(regions[i].id);
  }
  for (Detection& each : found.items) {
    if (found.has_angles) each.angle = each.angle.value_or(0);
    if (found.has_tracks) each.track = each.track.value_or(kUnconfirmed);
  }
  FrameOptions options = frame.options();
  options.owner = std::make_shared<RegionCargo>(RegionCargo{options.owner, std::move(chosen)});
  return frame.with_options(std::move(options));
}

std::any RegionTask::process(const Frame& frame, TaskContext& context) {
  RegionAnswers answers = static_cast<const RegionCargo*>(frame.options().owner.get())->unanswered;
  std::vector<Region> regions;
  for (const Detection& each : answers.found.items) {
    Region& region = regions.emplace_back(each.region());
    // Clipping can leave a box at the frame's edge with no area.
    region.width = std::max(region.width * choice_.scale, 1.0);
    region.height = std::max(region.height * choice_.scale, 1.0);
    if (choice_.square) region.width = region.height = std::max(region.width, region.height);
  }
  std::vector<Answer> made =
      context.timed("regions", [&] { return pipeline_.run_regions(frame, regions); });
  for (std::size_t i = 0; i < made.size(); ++i)
    answers.found.items[i].then = std::make_shared<const Answer>(std::move(made[i]));
  return answers;
}

}  // namespace edgert::gstreamer
