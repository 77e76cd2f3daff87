#include "drawing.h"

#include <pango/pangocairo.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iomanip>
#include <memory>

#include "base/text.h"
#include "buffers.h"

namespace edgert::gstreamer {
namespace {

template <auto kFree>
struct FreeWith {
  template <typename Thing>
  void operator()(Thing* thing) const {
    kFree(thing);
  }
};

using Surface = std::unique_ptr<cairo_surface_t, FreeWith<cairo_surface_destroy>>;
using Pen = std::unique_ptr<cairo_t, FreeWith<cairo_destroy>>;
using TextLayout = std::unique_ptr<PangoLayout, FreeWith<g_object_unref>>;
using Font = std::unique_ptr<PangoFontDescription, FreeWith<pango_font_description_free>>;

constexpr double kLeastPointScore = 0.5;

// Light enough for black text. Steps of the golden ratio keep neighbouring numbers far apart.
void choose_color(cairo_t* pen, const AttachedRegion& region) {
  constexpr double kGoldenRatio = 0.6180339887;
  constexpr double kSaturation = 0.7;
  const std::int64_t number = region.found.track.value_or(region.found.index + std::int64_t{1});
  const double hue = std::fmod(std::abs(static_cast<double>(number)) * kGoldenRatio, 1) * 6;
  const auto channel = [&](double offset) {
    const double at = std::fmod(offset + hue, 6);
    return 1 - kSaturation * std::clamp(std::min(at, 4 - at), 0.0, 1.0);
  };
  cairo_set_source_rgb(pen, channel(5), channel(3), channel(1));
}

std::string caption_of(const AttachedRegion& region) {
  const Detection& found = region.found;
  std::string text = region.is_frame ? "" : found.label;
  if (found.track) text += concat(" #", *found.track);
  if (region.has_score) text += concat(" ", std::fixed, std::setprecision(2), found.score);
  for (const std::string& label : region.classes) text += (text.empty() ? "" : ", ") + label;
  return text;
}

void draw_shape(cairo_t* pen, const AttachedRegion& region) {
  choose_color(pen, region);
  for (const Point corner : corners_of(region.found.region()))
    cairo_line_to(pen, corner.x, corner.y);
  cairo_close_path(pen);
  cairo_stroke(pen);
  for (const Keypoint& point : region.found.keypoints) {
    if (point.score < kLeastPointScore) continue;
    cairo_arc(pen, point.x, point.y, 1.5 * cairo_get_line_width(pen), 0, 2 * G_PI);
    cairo_fill(pen);
  }
}

// Above the box where there is room, and never outside the picture.
void draw_caption(cairo_t* pen, PangoLayout* layout, const AttachedRegion& region, Size picture) {
  const std::unique_ptr<char, FreeWith<g_free>> text(
      g_utf8_make_valid(caption_of(region).c_str(), -1));
  if (*text == '\0') return;
  pango_layout_set_text(layout, text.get(), -1);
  int width = 0;
  int height = 0;
  pango_layout_get_pixel_size(layout, &width, &height);
  const double margin = cairo_get_line_width(pen);
  const double whole_width = width + 2 * margin;
  const Box box = region.found.bounds();
  const double left =
      std::floor(std::max(std::min(box.x1 - margin / 2, picture.width - whole_width), 0.0));
  const double top = std::floor(std::max(box.y1 - height, 0.0));
  choose_color(pen, region);
  cairo_rectangle(pen, left, top, whole_width, height);
  cairo_fill(pen);
  cairo_set_source_rgb(pen, 0, 0, 0);
  cairo_move_to(pen, left + margin, top);
  pango_cairo_show_layout(pen, layout);
  cairo_new_path(pen);
}

// Draws in upright pixels, so that text reads properly once a player has turned the video.
void draw_all(cairo_t* pen, const std::vector<AttachedRegion>& regions, const Transform& placement,
              const DrawingStyle& style) {
  const auto [a, b, c, d, e, f] = placement.matrix();
  const cairo_matrix_t to_stored{a, d, b, e, c, f};
  cairo_transform(pen, &to_stored);
  const Size picture = placement.tensor_size();
  const double side = std::min(picture.width, picture.height);
  cairo_set_line_width(pen, 2 * std::max(1.0, std::round(side / 720)));
  for (const AttachedRegion& region : regions) {
    if (!region.is_frame) draw_shape(pen, region);
  }
  if (!style.captions) return;
  const Font font(pango_font_description_from_string(style.font.c_str()));
  if (pango_font_description_get_size(font.get()) == 0)
    pango_font_description_set_absolute_size(font.get(), std::max(11.0, side / 40) * PANGO_SCALE);
  const TextLayout layout(pango_cairo_create_layout(pen));
  pango_layout_set_font_description(layout.get(), font.get());
  // The best come first, and their captions belong on top.
  for (auto region = regions.rbegin(); region != regions.rend(); ++region)
    draw_caption(pen, layout.get(), *region, picture);
}

// The part of the frame that has any ink. It may be empty.
GstVideoRectangle inked_part(cairo_surface_t* recording, Size size) {
  Box ink;
  double width = 0;
  double height = 0;
  cairo_recording_surface_ink_extents(recording, &ink.x1, &ink.y1, &width, &height);
  // Even, so that a pixel and the chroma that it shares are blended together.
  const auto even = [](double at, int side) {
    return std::min(static_cast<int>(std::clamp<double>(at, 0, side + 1)) / 2 * 2, side);
  };
  const int left = even(ink.x1, size.width);
  const int top = even(ink.y1, size.height);
  return {left, top, even(ink.x1 + width + 2, size.width) - left,
          even(ink.y1 + height + 2, size.height) - top};
}

// A part of `frame` as a frame of its own. Its corner is at even coordinates.
GstVideoFrame view_of(const GstVideoFrame& frame, const GstVideoRectangle& part) {
  const GstVideoFormatInfo& layout = *frame.info.finfo;
  GstVideoFrame view = frame;
  view.info.width = part.w;
  view.info.height = part.h;
  for (guint i = 0; i < layout.n_components; ++i) {
    const guint plane = layout.plane[i];
    view.data[plane] = static_cast<std::uint8_t*>(frame.data[plane]) +
                       std::ptrdiff_t{part.y >> layout.h_sub[i]} * frame.info.stride[plane] +
                       (part.x >> layout.w_sub[i]) * layout.pixel_stride[i];
  }
  return view;
}

bool has_ink(cairo_surface_t* canvas, const GstVideoRectangle& tile) {
  const std::ptrdiff_t stride = cairo_image_surface_get_stride(canvas);
  const std::uint8_t* row = cairo_image_surface_get_data(canvas) + tile.y * stride + 4 * tile.x;
  std::uint8_t ink = 0;
  for (int y = 0; y < tile.h && ink == 0; ++y, row += stride) {
    for (int x = 0; x < 4 * tile.w; ++x) ink |= row[x];
  }
  return ink != 0;
}

bool blend_at(GstVideoFrame frame, GstBuffer* pixels, const GstVideoRectangle& place) {
  GstVideoOverlayRectangle* rectangle =
      gst_video_overlay_rectangle_new_raw(pixels, place.x, place.y, place.w, place.h,
                                          GST_VIDEO_OVERLAY_FORMAT_FLAG_PREMULTIPLIED_ALPHA);
  GstVideoOverlayComposition* composition = gst_video_overlay_composition_new(rectangle);
  const bool blended = gst_video_overlay_composition_blend(composition, &frame) != 0;
  gst_video_overlay_composition_unref(composition);
  gst_video_overlay_rectangle_unref(rectangle);
  return blended;
}

// GStreamer converts every pixel of the rows that it blends, so it is given only the inked tiles.
bool blend(const GstVideoFrame& frame, cairo_surface_t* canvas, const GstVideoRectangle& part) {
  constexpr int kTileWidth = 64;
  constexpr int kTileHeight = 16;
  // Cairo's rows of 32-bit pixels have no padding, and the byte order of GStreamer's overlays.
  const gsize bytes = gsize{4} * part.w * part.h;
  const Buffer pixels(gst_buffer_new_wrapped_full(GST_MEMORY_FLAG_READONLY,
                                                  cairo_image_surface_get_data(canvas), bytes, 0,
                                                  bytes, nullptr, nullptr));
  gst_buffer_add_video_meta(pixels.get(), GST_VIDEO_FRAME_FLAG_NONE,
                            GST_VIDEO_OVERLAY_COMPOSITION_FORMAT_RGB, part.w, part.h);
  for (int y = 0; y < part.h; y += kTileHeight) {
    for (int x = 0; x < part.w; x += kTileWidth) {
      const int width = std::min(kTileWidth, part.w - x);
      const int height = std::min(kTileHeight, part.h - y);
      if (!has_ink(canvas, {x, y, width, height})) continue;
      const GstVideoFrame below = view_of(frame, {part.x + x, part.y + y, width, height});
      if (!blend_at(below, pixels.get(), {-x, -y, part.w, part.h})) return false;
    }
  }
  return true;
}

}  // namespace

bool draw_regions(GstVideoFrame& frame, const std::vector<AttachedRegion>& regions,
                  const Transform& placement, const DrawingStyle& style) {
  // Recorded first, so that the canvas is no larger than the drawing.
  const Size size = placement.frame_size();
  const cairo_rectangle_t whole{0, 0, static_cast<double>(size.width),
                                static_cast<double>(size.height)};
  const Surface recording(cairo_recording_surface_create(CAIRO_CONTENT_COLOR_ALPHA, &whole));
  draw_all(Pen(cairo_create(recording.get())).get(), regions, placement, style);
  const GstVideoRectangle part = inked_part(recording.get(), size);
  if (part.w <= 0 || part.h <= 0) return true;

  const Surface canvas(cairo_image_surface_create(CAIRO_FORMAT_ARGB32, part.w, part.h));
  const Pen pen(cairo_create(canvas.get()));
  cairo_set_source_surface(pen.get(), recording.get(), -part.x, -part.y);
  cairo_paint(pen.get());
  cairo_surface_flush(canvas.get());
  return cairo_status(pen.get()) == CAIRO_STATUS_SUCCESS && blend(frame, canvas.get(), part);
}

}  // namespace edgert::gstreamer
