#include "regions.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "spare_params.h"

namespace edgert::gstreamer {
namespace {

constexpr double kRadiansInDegree = G_PI / 180;

// Empty unless `field` is an array of finite doubles.
std::vector<double> numbers_in(const GstStructure* params, const char* field) {
  const GValue* array = params != nullptr ? gst_structure_get_value(params, field) : nullptr;
  if (array == nullptr || !GST_VALUE_HOLDS_ARRAY(array)) return {};
  std::vector<double> numbers;
  for (guint i = 0; i < gst_value_array_get_size(array); ++i) {
    const GValue* item = gst_value_array_get_value(array, i);
    if (!G_VALUE_HOLDS_DOUBLE(item) || !std::isfinite(g_value_get_double(item))) return {};
    numbers.push_back(g_value_get_double(item));
  }
  return numbers;
}

// The meta's own rectangle is in whole pixels. Its shares are exact, but are stale if an element
// has since moved the rectangle.
std::optional<Box> exact_box(const GstStructure* detection, const Box& rounded, Size size) {
  Box box;
  if (detection == nullptr ||
      gst_structure_get(detection, "x_min", G_TYPE_DOUBLE, &box.x1, "y_min", G_TYPE_DOUBLE, &box.y1,
                        "x_max", G_TYPE_DOUBLE, &box.x2, "y_max", G_TYPE_DOUBLE, &box.y2,
                        nullptr) == 0) {
    return std::nullopt;
  }
  const auto agrees = [](double share, double pixels, int side) {
    const double slack = 2 + side / 200.0;  // For a scaler, which rounds it once more.
    return std::isfinite(share) && std::abs(std::clamp(share, 0.0, 1.0) * side - pixels) <= slack;
  };
  if (!agrees(box.x1, rounded.x1, size.width) || !agrees(box.x2, rounded.x2, size.width) ||
      !agrees(box.y1, rounded.y1, size.height) || !agrees(box.y2, rounded.y2, size.height)) {
    return std::nullopt;
  }
  return Box{box.x1 * size.width, box.y1 * size.height, box.x2 * size.width, box.y2 * size.height};
}

Box upright_box(const Box& stored, const Transform& placement) {
  const Point a = placement.to_tensor({stored.x1, stored.y1});
  const Point b = placement.to_tensor({stored.x2, stored.y2});
  return {std::min(a.x, b.x), std::min(a.y, b.y), std::max(a.x, b.x), std::max(a.y, b.y)};
}

void read_shape(const GstStructure* own, const Transform& placement, Detection& found) {
  const auto point_at = [&](const std::vector<double>& shares, std::size_t i) {
    const Size size = placement.frame_size();
    return placement.to_tensor({shares[i] * size.width, shares[i + 1] * size.height});
  };
  const std::vector<double> points = numbers_in(own, "keypoints");
  for (std::size_t i = 0; i + 3 <= points.size(); i += 3) {
    const Point at = point_at(points, i);
    found.keypoints.push_back({at.x, at.y, static_cast<float>(points[i + 2])});
  }
  const std::vector<double> outline = numbers_in(own, "outline");
  if (outline.size() != 8) return;
  const Point first = point_at(outline, 0);
  const Point second = point_at(outline, 2);
  const Point third = point_at(outline, 4);
  const Point centre{(first.x + third.x) / 2, (first.y + third.y) / 2};
  const double across = std::hypot(second.x - first.x, second.y - first.y) / 2;
  const double down = std::hypot(third.x - second.x, third.y - second.y) / 2;
  found.box = {centre.x - across, centre.y - down, centre.x + across, centre.y + down};
  found.angle = std::atan2(second.y - first.y, second.x - first.x) / kRadiansInDegree;
}

AttachedRegion read_region(GstBuffer* buffer, const GstVideoRegionOfInterestMeta* meta,
                           const Transform& placement) {
  const std::vector<const GstStructure*> params = params_of(buffer, *meta);
  const auto param = [&](const char* name) -> const GstStructure* {
    for (const GstStructure* each : params) {
      if (gst_structure_has_name(each, name) != 0) return each;
    }
    return nullptr;
  };
  AttachedRegion region;
  Detection& found = region.found;
  region.id = meta->id;
  if (meta->roi_type != 0) found.label = g_quark_to_string(meta->roi_type);

  const GstStructure* detection = param(kDetectionParam);
  region.is_frame = detection == nullptr && found.label == kFrameRegion;
  double score = 1;
  found.index = -1;
  if (detection != nullptr) {
    region.has_score = gst_structure_get_double(detection, "confidence", &score) != 0;
    gst_structure_get_int(detection, "label_id", &found.index);
  }
  found.score = static_cast<float>(score);

  const double left = meta->x;
  const double top = meta->y;
  const Box rounded{left, top, left + meta->w, top + meta->h};
  const std::optional<Box> exact = exact_box(detection, rounded, placement.frame_size());
  found.box = upright_box(exact.value_or(rounded), placement);
  if (exact) read_shape(param(kOwnParam), placement, found);

  if (const GstStructure* track = param(kTrackParam)) {
    if (int id = 0; gst_structure_get_int(track, "id", &id) != 0) found.track = id;
  }
  for (const GstStructure* each : params) {
    if (gst_structure_has_name(each, kClassParam) == 0) continue;
    if (const char* label = gst_structure_get_string(each, "label"))
      region.classes.emplace_back(label);
  }
  return region;
}

}  // namespace

std::vector<GstVideoRegionOfInterestMeta*> region_metas(GstBuffer* buffer) {
  std::vector<GstVideoRegionOfInterestMeta*> metas;
  gpointer state = nullptr;
  while (GstMeta* meta = gst_buffer_iterate_meta_filtered(
             buffer, &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE)) {
    metas.push_back(reinterpret_cast<GstVideoRegionOfInterestMeta*>(meta));
  }
  return metas;
}

std::vector<AttachedRegion> read_regions(GstBuffer* buffer, const Transform& placement) {
  std::vector<AttachedRegion> regions;
  for (GstVideoRegionOfInterestMeta* meta : region_metas(buffer))
    regions.push_back(read_region(buffer, meta, placement));
  return regions;
}

std::array<Point, 4> corners_of(const Region& region) {
  const double cos = std::cos(region.angle * kRadiansInDegree);
  const double sin = std::sin(region.angle * kRadiansInDegree);
  const auto corner = [&](double right, double down) {
    const double x = right * region.width / 2;
    const double y = down * region.height / 2;
    return Point{region.cx + x * cos - y * sin, region.cy + x * sin + y * cos};
  };
  return {corner(-1, -1), corner(1, -1), corner(1, 1), corner(-1, 1)};
}

}  // namespace edgert::gstreamer
