#include "preprocess/placement.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "edgert/error.h"

namespace edgert::preprocess {
namespace {

int whole_pixels(double length) {
  constexpr double kLongest = 1e9;
  if (length > kLongest) {
    throw InvalidInput(concat("preprocess: fit=crop would resize the long side to ", length,
                              " pixels, but the limit is ", kLongest, "; the region is too thin"));
  }
  return std::max(1, static_cast<int>(length));
}

Span centred(double resized_length, int tensor_length, CropOffset offset) {
  const int resized = whole_pixels(resized_length);
  const int excess = resized - tensor_length;
  int origin = -excess / 2;
  if (excess > 0 && offset == CropOffset::kRound) {
    origin = -static_cast<int>(std::nearbyint(excess / 2.0));
  }
  return {resized, origin, std::max(origin, 0), std::min(origin + resized, tensor_length)};
}

Span from_start(double resized_length) {
  const int resized = whole_pixels(resized_length);
  return {resized, 0, 0, resized};
}

// Exact for square pixels, and for the ends and the middle of any axis.
double rescaled(double position, int from, int to) {
  return from == to ? position : position * to / from;
}

}  // namespace

Placement place(const Recipe& recipe, const Region& region) {
  const int width = recipe.width.value();
  const int height = recipe.height.value();
  double resized_width = width;
  double resized_height = height;
  if (recipe.fit == Fit::kLetterbox) {
    const double ratio = std::min(width / region.width, height / region.height);
    resized_width = region.width * ratio;
    resized_height = region.height * ratio;
  } else if (recipe.fit == Fit::kCrop) {
    // The long side is truncated, as torchvision does.
    const bool by_width = recipe.short_side ? region.width <= region.height
                                            : width * region.height >= height * region.width;
    const double side = recipe.short_side.value_or(by_width ? width : height);
    resized_width = by_width ? side : side * region.width / region.height;
    resized_height = by_width ? side * region.height / region.width : side;
  }
  const auto span = [&](double resized, int side) {
    // Truncated as YOLOX does it, even where the product falls just short of the whole side.
    if (recipe.align == Align::kTopLeft) return from_start(resized);
    if (recipe.fit == Fit::kLetterbox) resized = std::nearbyint(resized);
    return centred(resized, side, recipe.crop_offset);
  };
  Placement placement{span(resized_width, width), span(resized_height, height)};
  if (region.mirror) {
    const Span x = placement.x;
    placement.x = {x.resized, width - x.origin - x.resized, width - x.end, width - x.begin};
  }
  return placement;
}

PixelGrid::PixelGrid(const Frame& frame)
    : shown_{frame.width(), frame.height()}, size_{frame.stored_width(), frame.stored_height()} {
  if (frame.rotation() % 180 != 0) std::swap(size_.width, size_.height);
}

Point PixelGrid::locate(Point shown) const {
  return {rescaled(shown.x, shown_.width, size_.width),
          rescaled(shown.y, shown_.height, size_.height)};
}

Region PixelGrid::locate(Region shown) const {
  const Point centre = locate(Point{shown.cx, shown.cy});
  const Point sides = locate(Point{shown.width, shown.height});
  return {centre.x, centre.y, sides.x, sides.y, shown.angle, shown.mirror};
}

Transform tensor_to_frame(const Recipe& recipe, const Frame& frame, const Region& region) {
  const Placement placement = place(recipe, region);
  constexpr double kRadiansPerDegree = 3.14159265358979323846 / 180;
  const double cosine = std::cos(region.angle * kRadiansPerDegree);
  const double sine = std::sin(region.angle * kRadiansPerDegree);
  const double step_x = (region.mirror ? -region.width : region.width) / placement.x.resized;
  const double step_y = region.height / placement.y.resized;
  // The tensor's corner, from the region's centre, along the region's own axes.
  const double left = -(placement.x.origin + placement.x.resized / 2.0) * step_x;
  const double top = -(placement.y.origin + placement.y.resized / 2.0) * step_y;
  return Transform({cosine * step_x, -sine * step_y, region.cx + cosine * left - sine * top,
                    sine * step_x, cosine * step_y, region.cy + sine * left + cosine * top},
                   {recipe.width.value(), recipe.height.value()}, {frame.width(), frame.height()});
}

}  // namespace edgert::preprocess
