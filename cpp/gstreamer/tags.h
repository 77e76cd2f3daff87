// How a stream's pixels are to be shown, as its caps, its tags or the element's properties say.
#pragma once

#include <gst/gst.h>

#include <optional>

#include "edgert/frame.h"
#include "properties.h"

namespace edgert::gstreamer {

struct Orientation {
  bool bottom_up = false;  // Every mirroring is this flip, which costs nothing, and then a turn.
  int rotation = 0;        // Clockwise.
};

// Each is unset where nothing is said.
struct Tags {
  std::optional<ColorMatrix> matrix;
  std::optional<ColorRange> range;
  std::optional<Orientation> orientation;

  // Replaces those that the caps or the list can hold.
  void read_colors(GstPad* sink, const GstCaps* caps);
  void read_orientation(const GstTagList* list);

  Tags overridden_by(const Tags& chosen) const;
};

Tags chosen_tags(const Properties& properties);

}  // namespace edgert::gstreamer
