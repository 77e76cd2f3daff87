// The regions of interest on a buffer, whichever element attached them.
#pragma once

#include <gst/video/video.h>

#include <string>
#include <vector>

#include "edgert/answer.h"

namespace edgert::gstreamer {

// The names of a region's parameter structures. The first three are as in Intel's DL Streamer.
inline constexpr const char* kDetectionParam = "detection";
inline constexpr const char* kTrackParam = "object_id";
inline constexpr const char* kClassParam = "classification";
inline constexpr const char* kOwnParam = "edgert";
// The type of the region that carries the class of the whole picture.
inline constexpr const char* kFrameRegion = "frame";

struct AttachedRegion {
  // In upright pixels. Without `has_score`, the score is 1 and the class is -1.
  Detection found;
  bool has_score = false;
  bool is_frame = false;
  int id = 0;
  std::vector<std::string> classes;  // The label that each classifier has given it.
};

// In the buffer's order. They belong to the buffer.
std::vector<GstVideoRegionOfInterestMeta*> region_metas(GstBuffer* buffer);

// One for each of region_metas(). `placement` is from placement_of().
std::vector<AttachedRegion> read_regions(GstBuffer* buffer, const Transform& placement);

// Clockwise from the corner that was at the top left before the region was turned.
std::array<Point, 4> corners_of(const Region& region);

}  // namespace edgert::gstreamer
