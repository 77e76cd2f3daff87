#include "tags.h"

#include <gst/video/video.h>

#include <string>
#include <string_view>

#include "base/text.h"
#include "upstream.h"

namespace edgert::gstreamer {
namespace {

std::optional<ColorMatrix> matrix_of(const GstVideoColorimetry& color) {
  switch (color.matrix) {
    case GST_VIDEO_COLOR_MATRIX_BT601:
    case GST_VIDEO_COLOR_MATRIX_FCC:  // Its coefficients are within 0.01 of BT.601's.
      return ColorMatrix::kBt601;
    case GST_VIDEO_COLOR_MATRIX_BT709:
    case GST_VIDEO_COLOR_MATRIX_SMPTE240M:  // Its coefficients are within 0.02 of BT.709's.
      return ColorMatrix::kBt709;
    case GST_VIDEO_COLOR_MATRIX_BT2020:
      return ColorMatrix::kBt2020;
    default:
      return std::nullopt;
  }
}

std::optional<ColorRange> range_of(const GstVideoColorimetry& color) {
  if (color.range == GST_VIDEO_COLOR_RANGE_UNKNOWN) return std::nullopt;
  return color.range == GST_VIDEO_COLOR_RANGE_0_255 ? ColorRange::kFull : ColorRange::kLimited;
}

}  // namespace

void Tags::read_colors(GstPad* sink, const GstCaps* caps) {
  const GstVideoColorimetry color = colors_arriving_at(sink, caps);
  matrix = matrix_of(color);
  range = range_of(color);
}

void Tags::read_orientation(const GstTagList* list) {
  const gchar* name = nullptr;
  if (gst_tag_list_peek_string_index(list, GST_TAG_IMAGE_ORIENTATION, 0, &name) != 0)
    orientation = orientation_named(name);
}

void Tags::follow_orientation(GstEvent* event) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_STREAM_START) orientation.reset();
  if (GST_EVENT_TYPE(event) != GST_EVENT_TAG) return;
  GstTagList* list = nullptr;
  gst_event_parse_tag(event, &list);
  read_orientation(list);
}

Tags Tags::overridden_by(const Tags& chosen) const {
  return {chosen.matrix ? chosen.matrix : matrix, chosen.range ? chosen.range : range,
          chosen.orientation ? chosen.orientation : orientation};
}

std::optional<Orientation> orientation_named(std::string_view name) {
  for (const int degrees : {0, 90, 180, 270}) {
    if (name == concat("rotate-", degrees)) return Orientation{/*bottom_up=*/false, degrees};
    if (name == concat("flip-rotate-", degrees))
      return Orientation{/*bottom_up=*/true, (degrees + 180) % 360};
  }
  return std::nullopt;
}

}  // namespace edgert::gstreamer
