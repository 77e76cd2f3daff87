#include "dms/eye_tracker.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <utility>

#include "dms/angles.h"
#include "dms/face_models.h"
#include "edgert/error.h"
#include "edgert/heads.h"

namespace edgert::dms {
namespace {

constexpr int kLeft = 0;
constexpr int kRight = 1;
// The sides of crops, in eye widths.
constexpr double kModelScale = 2.3;
constexpr double kClassifierScale = 1.8;
constexpr double kFarEyeDegrees = 36;  // Beyond this yaw, the nose begins to hide an eye.
// A face that spans fewer of the sensor's steps is still tracked, but its lids cannot be made out.
constexpr double kFewestSteps = 5;
// From above, an eye of a lower ratio may be shut or may be looking down.
constexpr double kSeenFromAbove = 0.16;

// When a fit is renewed: its age, its patch's change as a share of the face's contrast, and the
// movement of the other eye's ratio or its distance from that ratio.
constexpr double kEyeOldestSeconds = 0.3;
constexpr double kEyeChanged = 0.3;
constexpr double kLidsMoved = 0.04;
constexpr double kEyesDisagree = 0.1;
constexpr double kEyeReach = 2;  // The slide that is no change, in pixels of the eye's patch.

Region opening_of(const Region& eye) {
  return {eye.cx, eye.cy, eye.width / kModelScale, eye.width / kModelScale / 2, eye.angle};
}

// The points keep their places within a region that has moved.
Eye moved(Eye eye, const Region& from, const Region& to) {
  const double scale = to.width / from.width;
  const double turn = (to.angle - from.angle) / kDegreesPerRadian;
  const double cos = scale * std::cos(turn);
  const double sin = scale * std::sin(turn);
  for (Points* points : {&eye.contour, &eye.iris}) {
    for (Landmark& point : *points) {
      const double x = point.x - from.cx;
      const double y = point.y - from.cy;
      point.x = static_cast<float>(to.cx + x * cos - y * sin);
      point.y = static_cast<float>(to.cy + x * sin + y * cos);
    }
  }
  return eye;
}

[[noreturn]] void refuse_classifier(const std::string& fault) {
  throw ModelError("eye_model " + fault +
                   ", but its first output must be the probability that the eye is open, or two "
                   "scores: closed, open");
}

std::optional<Stage> classifier_of(const MonitorOptions& options) {
  if (!options.eye_model) return std::nullopt;
  const TensorInfo& output = options.eye_model->session().outputs().at(0);
  if (item_size(output.shape) > 2) refuse_classifier("returns " + output.describe());
  return Stage(*options.eye_model, {});
}

}  // namespace

EyeTracker::EyeTracker(const std::optional<Stage>& model, const MonitorOptions& options)
    : model_(model), classifier_(classifier_of(options)), full_(options.full) {}

bool EyeTracker::need_the_mesh(const Frame& frame, const Points& mesh, double contrast) const {
  if (model_) return false;
  for (const int side : {kLeft, kRight}) {
    const std::optional<Fit>& last = fits_[side];
    if (!last) continue;
    const std::optional<View> view = look_at(frame, mesh, side);
    if (!view || last->moving || changed(frame, contrast, *view, last->view)) return true;
  }
  return false;
}

void EyeTracker::observe(const Frame& frame, const Face& face,
                         const std::optional<std::array<Eye, 2>>& fitted, State& state,
                         TaskContext& context) {
  Signals& signals = state.signals;
  Views views{look_at(frame, face.mesh, kLeft), look_at(frame, face.mesh, kRight)};
  const int far_side = face.pose.yaw > 0 ? kRight : kLeft;
  const bool turned = std::abs(face.pose.yaw) > kFarEyeDegrees;
  if (turned && !full_) views[far_side].reset();
  for (const int side : {kLeft, kRight}) {
    if (!views[side]) fits_[side].reset();
    if (views[side] && fitted) keep_fit(side, *views[side], (*fitted)[side], signals.timestamp);
  }
  if (model_) fit_what_is_due(frame, face, views, signals.timestamp, context);

  const double steps = face.light.spread() * (std::exp2(frame.bits()) - 1) / 255;
  if (turned) views[far_side].reset();
  if (fitted || model_) {
    glasses_.look(frame, face.mesh, {views[kLeft].has_value(), views[kRight].has_value()},
                  signals.timestamp);
  }
  const bool hidden = glasses_.worn() || steps < kFewestSteps;
  posture_.learn(face.pose.pitch, signals.timestamp);
  const bool bowed = posture_.bowed(face.pose.pitch);
  Pose iris;
  int irises = 0;
  for (const int side : {kLeft, kRight}) {
    if (!views[side] || !fits_[side]) continue;
    const View& view = *views[side];
    Eye eye = moved(fits_[side]->eye, fits_[side]->view.region, view.region);
    if (!model_) eye.aspect_ratio = attention_eye_ratio(eye.contour, side == kRight, face.pose.yaw);
    std::optional<double> open;
    if (classifier_)
      open = context.timed("eye_model", [&] { return classify(frame, view.region, face.light); });
    if (!std::isfinite(eye.aspect_ratio + open.value_or(0))) continue;
    const bool left = side == kLeft;
    (left ? state.left_eye : state.right_eye) = eye;
    if (!bowed || eye.aspect_ratio * foreshortening(face.pose.yaw) > kSeenFromAbove)
      (left ? signals.left_eye_ratio : signals.right_eye_ratio) = eye.aspect_ratio;
    (left ? signals.left_eye_contrast : signals.right_eye_contrast) =
        hidden ? 0 : view.patch.robust_deviation() / face.contrast;
    (left ? signals.left_eye_open : signals.right_eye_open) = open;
    const Pose pose = iris_pose(eye, !left, face.pose);
    iris = {iris.yaw + pose.yaw, iris.pitch + pose.pitch};
    ++irises;
  }
  if (irises == 0) return;
  signals.iris_yaw = iris.yaw / irises;
  signals.iris_pitch = iris.pitch / irises;
}

std::optional<EyeTracker::View> EyeTracker::look_at(const Frame& frame, const Points& mesh,
                                                    int side) const {
  const Landmark& from = mesh[side == kLeft ? kLeftEyeOuter : kRightEyeInner];
  const Landmark& to = mesh[side == kLeft ? kLeftEyeInner : kRightEyeOuter];
  const Box corners = bounds({from, to});
  if (corners.x1 < 0 || corners.y1 < 0 || corners.x2 > frame.width() || corners.y2 > frame.height())
    return std::nullopt;
  Region region = level_square(corners, kModelScale, flat(from), flat(to));
  // The eye model knows one eye only; the other is shown to it in a mirror.
  region.mirror = side == kRight;
  return View{region, sampler_(frame, opening_of(region))};
}

bool EyeTracker::changed(const Frame& frame, double contrast, const View& view,
                         const View& then) const {
  const double limit = kEyeChanged * contrast;
  if (view.patch.local_difference(then.patch) <= limit) return false;
  // An eye that has only slid within its region is as it was.
  Region opening = opening_of(then.region);
  opening.cx = view.region.cx;
  opening.cy = view.region.cy;
  const Patch aligned = sampler_.find(frame, opening, then.patch, kEyeReach).patch;
  return aligned.local_difference(then.patch) > limit;
}

void EyeTracker::keep_fit(int side, const View& view, Eye eye, double now) {
  eye.aspect_ratio = eye_ratio(eye.contour);
  const std::optional<Fit>& last = fits_[side];
  const bool moving = last && std::abs(eye.aspect_ratio - last->eye.aspect_ratio) > kLidsMoved;
  fits_[side] = Fit{view, std::move(eye), now, moving};
}

void EyeTracker::fit_what_is_due(const Frame& frame, const Face& face, const Views& views,
                                 double now, TaskContext& context) {
  const auto fit = [&](int side) {
    const View& view = *views[side];
    const Crop crop =
        context.timed("eyes", [&] { return model_->run(frame, view.region, face.light); });
    keep_fit(side, view,
             {crop.landmarks("contour", kLidPoints), crop.landmarks("iris", kIrisPoints)}, now);
  };
  // Either fit may be a stray one, which must not be held.
  const auto eyes_disagree = [&] {
    return fits_[kLeft] && fits_[kRight] &&
           std::abs(fits_[kLeft]->eye.aspect_ratio - fits_[kRight]->eye.aspect_ratio) >
               kEyesDisagree;
  };
  const bool both = full_ || eyes_disagree();
  std::vector<int> due;
  for (const int side : {kLeft, kRight}) {
    const std::optional<Fit>& last = fits_[side];
    if (!views[side]) continue;
    if (both || !last || now < last->time || now - last->time > 2 * kEyeOldestSeconds) {
      fit(side);
    } else if (last->moving || now - last->time > kEyeOldestSeconds ||
               changed(frame, face.contrast, *views[side], last->view)) {
      due.push_back(side);
    }
  }
  if (due.empty()) return;

  const int first = *std::min_element(
      due.begin(), due.end(), [&](int a, int b) { return fits_[a]->time < fits_[b]->time; });
  fit(first);
  const int other = 1 - first;
  if (!views[other] || fits_[other]->time == now) return;
  if (fits_[first]->moving || eyes_disagree()) fit(other);
}

double EyeTracker::classify(const Frame& frame, Region region, const Light& light) const {
  region.width = region.height = region.width * kClassifierScale / kModelScale;
  const Tensor scores = classifier_->run(frame, region, light).outputs.at(0).tensor;
  if (scores.size() != 1 && scores.size() != 2)
    refuse_classifier("returned " + to_string(scores.shape()));
  const float last = scores.floats()[scores.size() - 1];
  if (!std::isfinite(scores.floats()[0] + last)) return std::numeric_limits<double>::quiet_NaN();
  if (scores.size() == 1) {
    constexpr float kSlack = 0.01F;  // For a quantized sigmoid.
    if (last < -kSlack || last > 1 + kSlack) refuse_classifier("returned " + std::to_string(last));
    return last;
  }
  const ClassScore best = topk(Tensor(DType::kFloat32, {1, 2}, scores.data()), 1)[0];
  return best.index == 1 ? best.score : 1 - best.score;
}

}  // namespace edgert::dms
