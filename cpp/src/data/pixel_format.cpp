#include "data/pixel_format.h"

#include "base/text.h"
#include "edgert/error.h"

namespace edgert {

EDGERT_ENUM_NAMES(PixelFormat, "pixel format", "rgb", "bgr", "rgba", "bgra", "gray", "gray16",
                  "y10p", "y12p", "nv12", "nv21", "i420", "i422", "i444", "yuyv", "uyvy")
EDGERT_ENUM_NAMES(ColorMatrix, "matrix", "bt601", "bt709", "bt2020")
EDGERT_ENUM_NAMES(ColorRange, "range", "limited", "full")

namespace {

using Roles = std::array<int, 3>;
constexpr Roles kInOrder{0, 1, 2};
constexpr Roles kBlueFirst{2, 1, 0};
constexpr Roles kVFirst{0, 2, 1};
constexpr Component kLuma{};

constexpr FormatInfo packed_rgb(int step, Roles role) {
  return {ColorModel::kRgb, 1, {Component{0, step, 3, {0, 1, 2}}}, role, 1, step, false};
}

constexpr FormatInfo gray(int group_pixels, int group_bytes) {
  return {ColorModel::kGray, 1, {kLuma}, kInOrder, group_pixels, group_bytes, group_bytes > 1};
}

constexpr FormatInfo semi_planar(Roles role) {
  return {ColorModel::kYuv, 2, {kLuma, Component{1, 2, 2, {0, 1}, 1, 1}}, role, 1, 1, false};
}

constexpr FormatInfo planar(int shift_x, int shift_y) {
  const Component u{1, 1, 1, {}, shift_x, shift_y};
  const Component v{2, 1, 1, {}, shift_x, shift_y};
  return {ColorModel::kYuv, 3, {kLuma, u, v}, kInOrder, 1, 1, false};
}

constexpr FormatInfo packed_yuv(int first_y, int first_u) {
  const Component y{0, 2, 1, {first_y}};
  const Component uv{0, 4, 2, {first_u, first_u + 2}, 1, 0};
  return {ColorModel::kYuv, 2, {y, uv}, kInOrder, 2, 4, false};
}

constexpr std::array kFormats{
    packed_rgb(3, kInOrder),    // rgb
    packed_rgb(3, kBlueFirst),  // bgr
    packed_rgb(4, kInOrder),    // rgba
    packed_rgb(4, kBlueFirst),  // bgra
    gray(1, 1),                 // gray
    gray(1, 2),                 // gray16
    gray(4, 5),                 // y10p
    gray(2, 3),                 // y12p
    semi_planar(kInOrder),      // nv12
    semi_planar(kVFirst),       // nv21
    planar(1, 1),               // i420
    planar(1, 0),               // i422
    planar(0, 0),               // i444
    packed_yuv(0, 1),           // yuyv
    packed_yuv(1, 0),           // uyvy
};

}  // namespace

const FormatInfo& format_info(PixelFormat format) {
  const auto index = static_cast<std::size_t>(format);
  if (index >= kFormats.size()) throw InvalidInput(concat(index, " is not a valid pixel format"));
  return kFormats[index];
}

std::vector<PixelFormat> pixel_formats() {
  std::vector<PixelFormat> all(kFormats.size());
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = static_cast<PixelFormat>(i);
  return all;
}

int plane_count(PixelFormat format) {
  const FormatInfo& info = format_info(format);
  return info.components[info.component_count - 1].plane + 1;
}

PlaneSize plane_size(PixelFormat format, int plane, int width, int height) {
  if (width < 1 || height < 1 || width > kMaxSide || height > kMaxSide) {
    throw InvalidInput(concat("frame: the size is ", width, "x", height,
                              ", but each side must be 1 to ", kMaxSide, " pixels"));
  }
  if (plane < 0 || plane >= plane_count(format)) {
    throw InvalidInput(concat("frame: ", name_of(format), " has no plane ", plane));
  }
  const FormatInfo& info = format_info(format);
  if (plane == 0) {
    return {(width + info.group_pixels - 1) / info.group_pixels * info.group_bytes, height};
  }
  const Component& chroma = info.components[plane];
  return {subsampled(width, chroma.shift_x) * chroma.step, subsampled(height, chroma.shift_y)};
}

}  // namespace edgert
