#include "dms/cascade.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "dms/signals.h"
#include "dms/timers.h"
#include "edgert/error.h"

namespace edgert::dms {
namespace {

// Between fits, the mesh is carried along with the face. It is fitted again by its age, by the
// face's change as a share of its contrast, and by the face's movement as a share of the region's
// side, since a turn looks like one.
constexpr double kOldestSeconds = 0.3;
constexpr double kChanged = 0.45;
constexpr double kFurthestDrift = 0.04;
constexpr double kReach = 4;  // In a frame, in pixels of the face's patch.
constexpr double kDoubtSeconds = 1;

}  // namespace

Cascade::Cascade(const FaceModels& models, const MonitorOptions& options)
    : models_(models), options_(options), search_(models, options), eyes_(models.eye, options) {}

State Cascade::observe(const Frame& frame, double now, TaskContext& context) {
  State state;
  state.signals.timestamp = now;
  const Box area = area_in(frame);
  const auto followed = track_ ? std::optional(middle_of(track_->fit.region)) : std::nullopt;
  const PictureWatch::Lighting lighting = picture_.measure(frame, area, followed, state.signals);
  if (lighting == PictureWatch::Lighting::kLitAfterGap) track_.reset();
  if (lighting == PictureWatch::Lighting::kUnlit) {
    state.signals.unlit = 1;
  } else {
    watch_seat(frame, area, state, context);
  }
  round_off(state.signals);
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

void Cascade::watch_seat(const Frame& frame, const Box& area, State& state, TaskContext& context) {
  const double now = state.signals.timestamp;
  if (frame.width() != frame_size_.width || frame.height() != frame_size_.height) seat_ = {};
  frame_size_ = {frame.width(), frame.height()};
  check_way_up(frame, now, context);
  std::optional<Patch> face = follow(frame, area, now, context);
  if (!face) {
    eyes_.reset();
    seat_.expire(now);
    Search::Found found = search_(frame, area, seat_, context);
    if (!found.face) {
      occupancy_.saw_no_face(frame, seat_, found.heads, state.signals);
      if (!state.signals.seat_empty) seat_.keep(now);
      return;
    }
    if (!seat_.known()) doubted_ = found.sure ? std::nullopt : std::optional(now);
    face = start_track(frame, std::move(*found.face), now);
  }
  seat_.learn(track_->fit.region, now);
  measure_face(frame, *face, state, context);
}

void Cascade::check_way_up(const Frame& frame, double now, TaskContext& context) {
  if (!track_ || !doubted_ || std::abs(now - *doubted_) < kDoubtSeconds) return;
  Search::Found found = search_.best_way_up(frame, track_->fit.region, context);
  doubted_ = found.sure ? std::nullopt : std::optional(now);
  if (!found.sure ||
      std::abs(wrapped(found.face->region.angle - track_->fit.region.angle)) < kMostTiltDegrees)
    return;
  seat_ = {};
  eyes_.reset();
  start_track(frame, std::move(*found.face), now);
}

void Cascade::measure_face(const Frame& frame, const Patch& face, State& state,
                           TaskContext& context) {
  Signals& signals = state.signals;
  state.face = signals.face = true;
  state.landmarks = track_->fit.mesh;
  state.box = bounds(state.landmarks);
  const Pose pose = head_pose(state.landmarks, seat_.turn());
  signals.head_yaw = pose.yaw;
  signals.head_pitch = pose.pitch;
  signals.head_roll = pose.roll;
  signals.mouth_ratio = mouth_ratio(state.landmarks);
  occupancy_.saw_face(track_->fit.region, pose, face, signals.timestamp);
  const EyeTracker::Face seen{state.landmarks, pose, face.light(), face.deviation()};
  eyes_.observe(frame, seen, std::exchange(track_->fit.eyes, std::nullopt), state, context);
}

std::optional<Patch> Cascade::follow(const Frame& frame, const Box& area, double now,
                                     TaskContext& context) {
  if (!track_) return std::nullopt;
  const Region& region = track_->fit.region;
  Patch face = options_.full ? face_sampler_(frame, middle_of(region)) : carry_along(frame);
  if (!options_.full && still_fits(frame, face, now) && holds(area, region)) return face;
  const Region last = std::exchange(track_, std::nullopt)->fit.region;
  std::optional<MeshFit> fit = fit_mesh(models_, frame, last, face.light(), context);
  if (!fit || !holds(area, fit->region) || !seat_.allows_tilt(fit->region)) return std::nullopt;
  return start_track(frame, std::move(*fit), now);
}

Patch Cascade::start_track(const Frame& frame, MeshFit fit, double now) {
  Patch face = face_sampler_(frame, middle_of(fit.region));
  track_ = Track{std::move(fit), face, now, {}};
  return face;
}

Patch Cascade::carry_along(const Frame& frame) {
  MeshFit& fit = track_->fit;
  const auto [face, shift] =
      face_sampler_.find(frame, middle_of(fit.region), track_->patch, kReach);
  track_->drift = {track_->drift.x + shift.x, track_->drift.y + shift.y};
  fit.region = shifted(fit.region, shift);
  for (Landmark& point : fit.mesh) {
    point.x += static_cast<float>(shift.x);
    point.y += static_cast<float>(shift.y);
  }
  return face;
}

bool Cascade::still_fits(const Frame& frame, const Patch& face, double now) const {
  const double age = now - track_->time;
  const double contrast = track_->patch.deviation();
  return track_->fit.settled && age >= 0 && !at_least(age, kOldestSeconds) &&
         std::hypot(track_->drift.x, track_->drift.y) < kFurthestDrift * track_->fit.region.width &&
         face.local_difference(track_->patch) < kChanged * contrast &&
         !eyes_.need_the_mesh(frame, track_->fit.mesh, contrast);
}

}  // namespace edgert::dms
