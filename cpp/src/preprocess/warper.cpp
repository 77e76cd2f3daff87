#include "preprocess/warper.h"

#include <algorithm>
#include <cmath>

namespace edgert::preprocess {
namespace {

// From the shown picture's coordinates to the stored one's, with pixel centres on whole numbers.
Point to_stored(const Frame& frame, Point shown) {
  const Point upright = PixelGrid(frame).locate(shown);
  const double x = upright.x - 0.5;
  const double y = upright.y - 0.5;
  const double right = frame.stored_width() - 1;
  const double bottom = frame.stored_height() - 1;
  switch (frame.rotation()) {
    case 90:
      return {y, bottom - x};
    case 180:
      return {right - x, bottom - y};
    case 270:
      return {right - y, x};
    default:
      return {x, y};
  }
}

// The share of a bilinear sample at `position` that lies within `size` pixels.
float covered(float position, float size) {
  return std::max(std::min(std::min(position + 1, size - position), 1.0F), 0.0F);
}

}  // namespace

void Warper::plan(const Recipe& recipe, const Frame& frame, const Region& region,
                  const Placement& placement, const Kernels& kernels) {
  kernels_ = &kernels;
  color_ = ColorStage(frame, recipe.color, Finish::kNothing, kernels);
  pads_ = recipe.border == Border::kPad;
  size_ = placement.x.size();

  const Transform transform = tensor_to_frame(recipe, frame, region);
  const auto stored = [&](int column, int row) {
    const Point in_tensor{placement.x.begin + column + 0.5, placement.y.begin + row + 0.5};
    return to_stored(frame, transform.to_frame(in_tensor));
  };
  origin_ = stored(0, 0);
  along_ = {stored(1, 0).x - origin_.x, stored(1, 0).y - origin_.y};
  down_ = {stored(0, 1).x - origin_.x, stored(0, 1).y - origin_.y};
  constexpr int kPrefetchRows = 6;
  const auto ahead = [](double step) {
    return std::lround(std::clamp<double>(kPrefetchRows * step, -kMaxSide, kMaxSide));
  };
  columns_ahead_ = ahead(down_.x);
  rows_ahead_ = ahead(down_.y);

  const FormatInfo& format = format_info(frame.format());
  for (int i = 0; i < color_.component_count(); ++i) {
    const Component& component = format.components[i];
    WarpSource& source = sources_[i];
    source.width = frame.stored_width();
    source.height = frame.stored_height();
    source.row_bytes =
        plane_size(frame.format(), component.plane, source.width, source.height).row_bytes;
    source.shift_x = component.shift_x;
    source.shift_y = component.shift_y;
    source.channels = component.channels;
    source.step = component.step;
    std::copy(component.offset.begin(), component.offset.end(), source.offset);
    source.bits = frame.bits();
    source.deep = format.deep;
    source.packing = packing_of(frame.format());
    source.nearest = recipe.resize != Resize::kLinear;
  }
}

void Warper::begin(Scratch& scratch) const { scratch.samples.reserve(3, size_); }

void Warper::sample_row(const Frame& frame, int row, const Sink& out, const PadValues& pad,
                        Scratch& scratch) const {
  const WarpLine line{static_cast<float>(origin_.x + row * down_.x),
                      static_cast<float>(origin_.y + row * down_.y), static_cast<float>(along_.x),
                      static_cast<float>(along_.y)};
  const FormatInfo& format = format_info(frame.format());
  for (int i = 0; i < color_.component_count(); ++i) {
    const Plane& plane = frame.planes()[format.components[i].plane];
    WarpSource source = sources_[i];
    source.data = plane.data;
    source.stride = plane.stride;
    source.ahead = (rows_ahead_ >> source.shift_y) * plane.stride +
                   (columns_ahead_ >> source.shift_x) * source.step * (source.deep ? 2 : 1);
    kernels_->warp(source, line, size_, color_.sink_for(i, out, scratch.samples, 1));
  }
  color_.convert(scratch.samples, size_, out, /*last=*/true);
  if (pads_) fade_to_pad(line, out, pad, scratch.samples.row(0));
}

void Warper::fade_to_pad(const WarpLine& line, const Sink& out, const PadValues& pad,
                         float* coverage) const {
  const auto width = static_cast<float>(sources_[0].width);
  const auto height = static_cast<float>(sources_[0].height);
  const bool nearest = sources_[0].nearest;
  const auto coverage_at = [=](int i) {
    const float in_x = covered(line.x + static_cast<float>(i) * line.dx, width);
    const float in_y = covered(line.y + static_cast<float>(i) * line.dy, height);
    const float whole = std::min(in_x, in_y) >= 0.5F ? 1 : 0;
    return nearest ? whole : in_x * in_y;
  };
  // A frame is convex, so a line with both ends inside it is inside it.
  if (coverage_at(0) == 1 && coverage_at(size_ - 1) == 1) return;
  const int size = size_;
  for (int i = 0; i < size; ++i) coverage[i] = coverage_at(i);
  for (int c = 0; c < color_.outputs(); ++c) {
    float* row = out.row[c];
    const float padding = pad[c];
    for (int i = 0; i < size; ++i) row[i] = row[i] * coverage[i] + padding * (1 - coverage[i]);
  }
}

}  // namespace edgert::preprocess
