#include "dms/cascade.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "dms/detector.h"
#include "dms/signals.h"
#include "dms/timers.h"
#include "edgert/error.h"

namespace edgert::dms {
namespace {

constexpr double kFaceRegionScale = 1.5;

// Between fits, the mesh is carried along with the face. It is fitted again by its age, by the
// face's change as a share of its contrast, and by two movements as shares of the region's side:
// the face's, since a turn looks like one, and the region's in the last fit.
constexpr double kOldestSeconds = 0.2;
constexpr double kChanged = 0.45;
constexpr double kFurthestDrift = 0.04;
constexpr double kUnsettled = 0.03;
constexpr double kReach = 4;  // In a frame, in pixels of the face's patch.

// A bright window beside the face must not set its levels, nor a passing tree count as change.
Region middle_of(Region face) {
  face.width *= 0.7 / kFaceRegionScale;
  face.height *= 0.85 / kFaceRegionScale;
  return face;
}

bool holds(const Box& area, const Region& face) {
  return area.x1 <= face.cx && face.cx <= area.x2 && area.y1 <= face.cy && face.cy <= area.y2;
}

}  // namespace

Cascade::Cascade(const FaceModels& models, const MonitorOptions& options)
    : models_(models), options_(options), eyes_(models.eye, options) {}

State Cascade::observe(const Frame& frame, double now, TaskContext& context) {
  State state;
  Signals& signals = state.signals;
  signals.timestamp = now;
  const Box area = area_in(frame);
  measure_picture(frame, area, signals);
  std::optional<Patch> face = follow(frame, area, now, context);
  if (!face) {
    eyes_.reset();
    search(frame, area, now, context);
    if (track_) face = track_->patch;
  }
  if (face) {
    state.face = signals.face = true;
    state.landmarks = track_->mesh;
    state.box = bounds(state.landmarks);
    const Pose pose = head_pose(state.landmarks);
    signals.head_yaw = pose.yaw;
    signals.head_pitch = pose.pitch;
    signals.head_roll = pose.roll;
    signals.mouth_ratio = mouth_ratio(state.landmarks);
    eyes_.observe(frame, {state.landmarks, pose, face->light(), face->deviation()}, state, context);
  }
  round_off(signals);
  return state;
}

Box Cascade::area_in(const Frame& frame) const {
  const Box whole{0, 0, static_cast<double>(frame.width()), static_cast<double>(frame.height())};
  const Box asked = options_.search_area.value_or(whole);
  const Box area{std::max(asked.x1, 0.0), std::max(asked.y1, 0.0), std::min(asked.x2, whole.x2),
                 std::min(asked.y2, whole.y2)};
  if (area.x1 < area.x2 && area.y1 < area.y2) return area;
  throw InvalidInput("search_area lies outside the " + std::to_string(frame.width()) + "x" +
                     std::to_string(frame.height()) + " frame");
}

void Cascade::measure_picture(const Frame& frame, const Box& area, Signals& signals) {
  const Patch picture = picture_sampler_(frame, Region::from_box(area));
  const bool limited = frame.range() == ColorRange::kLimited;
  const double scale = limited ? 255.0 / 219 : 1;
  signals.brightness = std::clamp((picture.mean() - (limited ? 16 : 0)) * scale, 0.0, 255.0);
  signals.contrast = picture.deviation() * scale;
  if (picture_) signals.change = picture.difference(*picture_) * scale;
  picture_ = picture;
}

std::optional<Patch> Cascade::follow(const Frame& frame, const Box& area, double now,
                                     TaskContext& context) {
  if (!track_) return std::nullopt;
  Patch face = options_.full ? face_sampler_(frame, middle_of(track_->region)) : carry_along(frame);
  if (!options_.full && still_fits(face, now) && holds(area, track_->region)) return face;
  const Region region = std::exchange(track_, std::nullopt)->region;
  fit_mesh(frame, area, region, face.light(), now, context);
  return track_ ? std::optional(track_->patch) : std::nullopt;
}

Patch Cascade::carry_along(const Frame& frame) {
  const auto [face, shift] =
      face_sampler_.find(frame, middle_of(track_->region), track_->patch, kReach);
  track_->drift = {track_->drift.x + shift.x, track_->drift.y + shift.y};
  track_->region = shifted(track_->region, shift);
  for (Landmark& point : track_->mesh) {
    point.x += static_cast<float>(shift.x);
    point.y += static_cast<float>(shift.y);
  }
  return face;
}

bool Cascade::still_fits(const Patch& face, double now) const {
  const double age = now - track_->time;
  return track_->settled && age >= 0 && !at_least(age, kOldestSeconds) &&
         std::hypot(track_->drift.x, track_->drift.y) < kFurthestDrift * track_->region.width &&
         face.local_difference(track_->patch) < kChanged * track_->patch.deviation();
}

void Cascade::search(const Frame& frame, const Box& area, double now, TaskContext& context) {
  std::vector<Region> windows{Region::from_box(area, 1, /*square=*/true)};
  // Without an area, a small face is more likely a passenger's than the driver's.
  const std::vector<Region> tiles = options_.search_area ? tiles_of(area) : std::vector<Region>();
  if (options_.full || failed_searches_ == 0) {
    windows.insert(windows.end(), tiles.begin(), tiles.end());
  } else if (!tiles.empty()) {
    windows.push_back(tiles[failed_searches_ % tiles.size()]);
  }
  ++failed_searches_;
  for (const Region& window : windows) {
    const Light light = face_sampler_(frame, window).light();
    const std::vector<Region> faces = context.timed(
        "detector", [&] { return find_faces(models_.detector, frame, window, light); });
    for (const Region& face : faces) {
      if (!holds(area, face)) continue;
      fit_mesh(frame, area, face, face_sampler_(frame, middle_of(face)).light(), now, context);
      if (!track_) continue;
      failed_searches_ = 0;
      return;
    }
  }
}

void Cascade::fit_mesh(const Frame& frame, const Box& area, const Region& region,
                       const Light& light, double now, TaskContext& context) {
  const Crop crop = context.timed("mesh", [&] { return models_.mesh.run(frame, region, light); });
  if (!(*crop.values("presence") > 0)) return;  // A logit.
  Points mesh = crop.landmarks("landmarks", kMeshPoints);
  const auto finite = [](const Landmark& point) {
    return std::isfinite(point.x + point.y + point.z);
  };
  if (!std::all_of(mesh.begin(), mesh.end(), finite)) return;
  const Region next = level_square(bounds(mesh), kFaceRegionScale, flat(mesh[kLeftEyeOuter]),
                                   flat(mesh[kRightEyeOuter]));
  if (!holds(area, next)) return;
  const double moved =
      std::hypot(next.cx - region.cx, next.cy - region.cy, next.width - region.width);
  track_ = Track{std::move(mesh),
                 next,
                 face_sampler_(frame, middle_of(next)),
                 now,
                 moved < kUnsettled * next.width,
                 {}};
}

}  // namespace edgert::dms
