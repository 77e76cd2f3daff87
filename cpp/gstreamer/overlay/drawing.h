// Regions as a picture, by Cairo and Pango.
#pragma once

#include <string>
#include <vector>

#include "regions.h"

namespace edgert::gstreamer {

struct DrawingStyle {
  std::string font;  // Pango's description. Without a size, the text grows with the picture.
  bool captions = true;
};

// Draws on `frame`, which is mapped for writing. False if its format or size cannot be drawn on.
bool draw_regions(GstVideoFrame& frame, const std::vector<AttachedRegion>& regions,
                  const Transform& placement, const DrawingStyle& style);

}  // namespace edgert::gstreamer
