// How a stream's pixels are to be shown, as its caps, its tags or the element's properties say.
#pragma once

#include <gst/gst.h>

#include <optional>
#include <string_view>

#include "edgert/frame.h"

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
  // Does that for a tag event, and forgets the orientation when a new stream starts.
  void follow_orientation(GstEvent* event);

  Tags overridden_by(const Tags& chosen) const;
};

// "rotate-90", or "flip-rotate-90", which mirrors left to right and then turns. Unset for others.
std::optional<Orientation> orientation_named(std::string_view name);

}  // namespace edgert::gstreamer
