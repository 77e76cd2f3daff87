#include "buffers.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "edgert/error.h"

namespace edgert::gstreamer {
namespace {

constexpr std::array<std::pair<GstVideoFormat, PixelFormat>, 16> kFormats{{
    {GST_VIDEO_FORMAT_NV12, PixelFormat::kNv12},
    {GST_VIDEO_FORMAT_NV21, PixelFormat::kNv21},
    {GST_VIDEO_FORMAT_I420, PixelFormat::kI420},
    {GST_VIDEO_FORMAT_YV12, PixelFormat::kI420},
    {GST_VIDEO_FORMAT_Y42B, PixelFormat::kI422},
    {GST_VIDEO_FORMAT_Y444, PixelFormat::kI444},
    {GST_VIDEO_FORMAT_YUY2, PixelFormat::kYuyv},
    {GST_VIDEO_FORMAT_UYVY, PixelFormat::kUyvy},
    {GST_VIDEO_FORMAT_RGB, PixelFormat::kRgb},
    {GST_VIDEO_FORMAT_BGR, PixelFormat::kBgr},
    {GST_VIDEO_FORMAT_RGBA, PixelFormat::kRgba},
    {GST_VIDEO_FORMAT_RGBx, PixelFormat::kRgba},
    {GST_VIDEO_FORMAT_BGRA, PixelFormat::kBgra},
    {GST_VIDEO_FORMAT_BGRx, PixelFormat::kBgra},
    {GST_VIDEO_FORMAT_GRAY8, PixelFormat::kGray},
    {GST_VIDEO_FORMAT_GRAY16_LE, PixelFormat::kGray16},
}};

PixelFormat format_of(const GstVideoInfo& info) {
  for (const auto& [theirs, ours] : kFormats) {
    if (theirs == GST_VIDEO_INFO_FORMAT(&info)) return ours;
  }
  throw InvalidInput(concat("the format ", GST_VIDEO_INFO_NAME(&info), " is not supported"));
}

// It may be more than the caps say, if the buffer has a crop.
Size stored_size(GstBuffer* buffer, const GstVideoInfo& info) {
  const GstVideoMeta* meta = gst_buffer_get_video_meta(buffer);
  if (meta == nullptr) return {info.width, info.height};
  return {static_cast<int>(meta->width), static_cast<int>(meta->height)};
}

double pixel_aspect_of(const GstVideoInfo& info) {
  return info.par_n > 0 ? static_cast<double>(info.par_n) / info.par_d : 1;
}

// The part of a buffer that is the picture.
GstVideoRectangle visible_part(GstBuffer* buffer, const GstVideoInfo& info) {
  const GstVideoCropMeta* crop = gst_buffer_get_video_crop_meta(buffer);
  if (crop == nullptr) return {0, 0, info.width, info.height};
  const Size whole = stored_size(buffer, info);
  if (std::int64_t{crop->x} + crop->width > whole.width ||
      std::int64_t{crop->y} + crop->height > whole.height) {
    throw InvalidInput("a buffer's crop reaches outside it");
  }
  // A crop cannot start between two pixels that share their chroma.
  const auto align = [](guint at, guint bits) { return static_cast<int>(at >> bits << bits); };
  return {align(crop->x, info.finfo->w_sub[1]), align(crop->y, info.finfo->h_sub[1]),
          static_cast<int>(crop->width), static_cast<int>(crop->height)};
}

// Plane `index` in edgert's order, which is that of GStreamer's components.
Plane plane_of(const GstVideoFrame& frame, PixelFormat format, int index,
               const GstVideoRectangle& part) {
  const GstVideoFormatInfo& layout = *frame.info.finfo;
  const guint source = layout.plane[index];
  const std::ptrdiff_t stride = frame.info.stride[source];
  const auto* origin = static_cast<const std::uint8_t*>(frame.data[source]);
  const std::ptrdiff_t skipped = (part.y >> layout.h_sub[index]) * stride +
                                 (part.x >> layout.w_sub[index]) * layout.pixel_stride[index];

  // Mapping checks only that a GstVideoMeta's planes start inside the buffer.
  const GstMapInfo& memory = frame.map[frame.meta != nullptr ? source : 0];
  const PlaneSize size = plane_size(format, index, part.w, part.h);
  const std::ptrdiff_t top = origin - memory.data + skipped;
  const std::ptrdiff_t bottom = top + (size.rows - 1) * stride;
  if (std::min(top, bottom) < 0 ||
      std::max(top, bottom) + size.row_bytes > static_cast<std::ptrdiff_t>(memory.size)) {
    throw InvalidInput(concat("plane ", source, " has ", size.rows, " rows of stride ", stride,
                              " from byte ", top, ", but its memory has ", memory.size, " bytes"));
  }
  return {origin + skipped, stride};
}

}  // namespace

Mapping::Mapping(GstBuffer* buffer, GstVideoInfo info, GstMapFlags flags) {
  if (gst_video_frame_map(&frame, &info, buffer, flags) != 0) return;
  throw InvalidInput(concat("a buffer of ", gst_buffer_get_size(buffer),
                            " bytes cannot be mapped as ", info.width, "x", info.height, " ",
                            GST_VIDEO_INFO_NAME(&info)));
}

GstCaps* supported_caps() {
  const std::string formats =
      join(kFormats, ",", [](const auto& each) { return gst_video_format_to_string(each.first); });
  return gst_caps_from_string(concat("video/x-raw,format={", formats, "},width=[1,", kMaxSide,
                                     "],height=[1,", kMaxSide, "],framerate=" GST_VIDEO_FPS_RANGE)
                                  .c_str());
}

Frame map_buffer(GstBuffer* buffer, const GstVideoInfo& info, const Tags& tags,
                 std::optional<double> timestamp) {
  const PixelFormat format = format_of(info);
  const auto mapping = std::make_shared<Mapping>(buffer, info, GST_MAP_READ);
  const GstVideoRectangle part = visible_part(buffer, info);
  std::array<Plane, 3> planes;
  const Orientation orientation = tags.orientation.value_or(Orientation{});
  for (int i = 0; i < plane_count(format); ++i) {
    planes[i] = plane_of(mapping->frame, format, i, part);
    if (!orientation.bottom_up) continue;
    planes[i].data += (plane_size(format, i, part.w, part.h).rows - 1) * planes[i].stride;
    planes[i].stride = -planes[i].stride;
  }
  FrameOptions options;
  options.matrix = tags.matrix.value_or(untagged_matrix(part.w, part.h));
  if (!GST_VIDEO_INFO_IS_RGB(&info)) options.range = tags.range;
  options.rotation = orientation.rotation;
  options.pixel_aspect = pixel_aspect_of(info);
  options.timestamp = timestamp;
  if (format == PixelFormat::kGray16) options.bits = 16;
  options.owner = mapping;
  return {format, part.w, part.h, planes, std::move(options)};
}

Transform placement_of(GstBuffer* buffer, const GstVideoInfo& info, const Tags& tags) {
  const GstVideoRectangle part = visible_part(buffer, info);
  const Orientation orientation = tags.orientation.value_or(Orientation{});
  const double wide = std::clamp<double>(std::round(part.w * pixel_aspect_of(info)), 1, kMaxSide);
  const double high = part.h;
  const std::array<std::array<double, 6>, 4> unturned{{{1, 0, 0, 0, 1, 0},
                                                       {0, 1, 0, -1, 0, high},
                                                       {-1, 0, wide, 0, -1, high},
                                                       {0, -1, wide, 1, 0, 0}}};
  std::array<double, 6> matrix = unturned.at(orientation.rotation / 90);
  for (int i = 0; i < 3; ++i) {
    matrix[i] *= part.w / wide;
    if (orientation.bottom_up) matrix[3 + i] *= -1;
  }
  matrix[2] += part.x;
  matrix[5] += part.y + (orientation.bottom_up ? high : 0);
  Size upright{static_cast<int>(wide), part.h};
  if (orientation.rotation % 180 != 0) std::swap(upright.width, upright.height);
  return {matrix, upright, stored_size(buffer, info)};
}

}  // namespace edgert::gstreamer
