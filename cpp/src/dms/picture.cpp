#include "dms/picture.h"

#include <algorithm>
#include <utility>

namespace edgert::dms {
namespace {

constexpr double kUnlitShare = 0.4;  // Of the last lit frame's brightness.
// Darkness that lasts longer is no strobe: the light has changed, and the frames are used.
constexpr double kLongestUnlitSeconds = 0.2;

}  // namespace

PictureWatch::Lighting PictureWatch::measure(const Frame& frame, const Box& area,
                                             const std::optional<Region>& face, Signals& signals) {
  Patch picture = sampler_(frame, Region::from_box(area));
  const double scale = frame.range() == ColorRange::kLimited ? 255.0 / 219 : 1;
  const auto brightness = [&](const Patch& patch, const Box& part) {
    return std::clamp((patch.mean(part) - black_level(frame)) * scale, 0.0, 255.0);
  };
  const Box whole{0, 0, 1, 1};
  signals.brightness = brightness(picture, whole);
  signals.contrast = picture.deviation() * scale;
  const bool follows_unlit = std::exchange(unlit_, false);
  bool soon = true;
  if (lit_) {
    const double change = picture.difference(lit_->picture);
    signals.change = change * scale;
    // By day the windows stay bright, and only the face shows whether the lamp was on.
    Box part = whole;
    if (face) {
      const double width = area.x2 - area.x1;
      const double height = area.y2 - area.y1;
      part = {(face->cx - face->width / 2 - area.x1) / width,
              (face->cy - face->height / 2 - area.y1) / height,
              (face->cx + face->width / 2 - area.x1) / width,
              (face->cy + face->height / 2 - area.y1) / height};
    }
    const double since = signals.timestamp - lit_->time;
    soon = since >= 0 && since < kLongestUnlitSeconds;
    unlit_ = (soon || !follows_unlit) &&
             brightness(picture, part) < kUnlitShare * brightness(lit_->picture, part);
    if (unlit_) return Lighting::kUnlit;
    if (freeze_.holds(picture, change, signals.timestamp)) signals.change = 0;
  }
  lit_ = LitFrame{std::move(picture), signals.timestamp};
  return follows_unlit && !soon ? Lighting::kLitAfterGap : Lighting::kLit;
}

}  // namespace edgert::dms
