#include "edgert/frame.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "base/text.h"
#include "data/pixel_format.h"
#include "edgert/error.h"
#include "edgert/tensor.h"

namespace edgert {
namespace {

// Far above any real stride or offset, and low enough that address arithmetic cannot overflow.
constexpr std::ptrdiff_t kLargestStep = std::ptrdiff_t{1} << 40;

void check_stride(PixelFormat format, int plane, int width, int height, std::ptrdiff_t stride) {
  const int needed = plane_size(format, plane, width, height).row_bytes;
  if (stride > kLargestStep || stride < -kLargestStep) {
    throw InvalidInput(concat("frame: the stride of plane ", plane, " is ", stride,
                              " bytes, but the limit is ", kLargestStep));
  }
  if (std::abs(stride) < needed) {
    throw InvalidInput(concat("frame: the stride of plane ", plane, " is ", stride,
                              " bytes, but a ", width, "-pixel ", name_of(format),
                              " row needs at least ", needed));
  }
}

void check_options(PixelFormat format, const FrameOptions& options) {
  if (options.rotation < 0 || options.rotation > 270 || options.rotation % 90 != 0) {
    throw InvalidInput(
        concat("frame: rotation is ", options.rotation, ", but it must be 0, 90, 180 or 270"));
  }
  if (options.timestamp && !std::isfinite(*options.timestamp)) {
    throw InvalidInput(concat("frame: the timestamp is ", *options.timestamp,
                              ", but it must be a finite number of seconds"));
  }
  if (format != PixelFormat::kGray16) {
    if (!options.bits) return;
    throw InvalidInput(
        concat("frame: bits is for gray16 only, but the format is ", name_of(format)));
  }
  if (!options.bits) {
    throw InvalidInput(
        "frame: gray16 needs bits, the sensor's real depth (10, 12 or 16, say), "
        "because a wrong guess gives a black or a white image");
  }
  if (*options.bits < 8 || *options.bits > 16) {
    throw InvalidInput(concat("frame: bits is ", *options.bits, ", but it must be 8 to 16"));
  }
}

// The height stays and the width gives way, to the nearest pixel, as in ffplay.
int stretch_width(int width, double pixel_aspect) {
  if (!(pixel_aspect >= 0.01 && pixel_aspect <= 100)) {
    throw InvalidInput(concat("frame: pixel_aspect is ", pixel_aspect,
                              ", but it must be 0.01 to 100; square pixels have 1"));
  }
  const auto stretched = static_cast<int>(std::lround(width * pixel_aspect));
  if (stretched > kMaxSide) {
    throw InvalidInput(concat("frame: a pixel_aspect of ", pixel_aspect, " shows a row of ", width,
                              " pixels as ", stretched, ", but the limit is ", kMaxSide));
  }
  return std::max(stretched, 1);
}

std::ptrdiff_t stride_in_buffer(PixelFormat format, int plane, int width, int height,
                                const std::vector<std::ptrdiff_t>& strides) {
  if (static_cast<std::size_t>(plane) < strides.size()) return strides[plane];
  const std::ptrdiff_t tight = plane_size(format, plane, width, height).row_bytes;
  if (strides.empty()) return tight;
  const Component& chroma = format_info(format).components[plane];
  const std::ptrdiff_t scaled = (strides[0] * chroma.step + chroma.shift_x) >> chroma.shift_x;
  return std::max(tight, scaled);
}

}  // namespace

ColorMatrix untagged_matrix(int width, int height) {
  // Some GStreamer elements write BT.709 into untagged caps above this height, where it cannot
  // be told from a tag. The width counts too, since standard definition on its side is not HD.
  constexpr int kLargestStandardSide = 576;
  return std::min(width, height) > kLargestStandardSide ? ColorMatrix::kBt709 : ColorMatrix::kBt601;
}

Frame::Frame(PixelFormat format, int width, int height, const std::array<Plane, 3>& planes,
             FrameOptions options)
    : format_(format),
      stored_width_(width),
      stored_height_(height),
      planes_(planes),
      options_(std::move(options)) {
  for (int plane = 0; plane < plane_count(format); ++plane) {
    check_stride(format, plane, width, height, planes[plane].stride);
    if (planes[plane].data == nullptr) {
      throw InvalidInput(concat("frame: plane ", plane, " is null, but ", name_of(format),
                                " needs ", plane_count(format), " plane(s)"));
    }
  }
  check_options(format, options_);
  stretched_width_ = stretch_width(width, options_.pixel_aspect);
}

Frame Frame::from_buffer(const void* data, std::size_t size, PixelFormat format, int width,
                         int height, const BufferLayout& layout, FrameOptions options) {
  const int count = plane_count(format);
  const auto strides = static_cast<int>(layout.strides.size());
  const auto offsets = static_cast<int>(layout.offsets.size());
  if ((strides > 1 && strides != count) || (offsets > 0 && offsets != count)) {
    throw InvalidInput(concat("frame: got ", strides, " strides and ", offsets, " offsets, but ",
                              name_of(format), " has ", count, " plane(s)"));
  }
  std::array<std::ptrdiff_t, 3> starts{};
  std::array<Plane, 3> planes{};
  std::ptrdiff_t next = 0;
  std::ptrdiff_t needed = 0;
  for (int plane = 0; plane < count; ++plane) {
    const auto [row_bytes, rows] = plane_size(format, plane, width, height);
    const std::ptrdiff_t stride = stride_in_buffer(format, plane, width, height, layout.strides);
    check_stride(format, plane, width, height, stride);
    const std::ptrdiff_t top = offsets > 0 ? layout.offsets[plane] : next;
    if (top < 0 || top > kLargestStep || top + stride * (rows - 1) < 0) {
      throw InvalidInput(concat("frame: plane ", plane, " at offset ", top, " with stride ", stride,
                                " lies outside the buffer of ", size, " bytes"));
    }
    needed = std::max(needed, std::max(top, top + stride * (rows - 1)) + row_bytes);
    next = top + stride * rows;
    starts[plane] = top;
    planes[plane].stride = stride;
  }
  if (data == nullptr || size < static_cast<std::size_t>(needed)) {
    throw InvalidInput(concat("frame: the buffer has ", data == nullptr ? 0 : size, " bytes, but ",
                              width, "x", height, " ", name_of(format), " needs ", needed));
  }
  for (int plane = 0; plane < count; ++plane) {
    planes[plane].data = static_cast<const std::uint8_t*>(data) + starts[plane];
  }
  return {format, width, height, planes, std::move(options)};
}

Frame Frame::from_stacked(PixelFormat format, Plane array, PlaneSize size, FrameOptions options) {
  const int count = plane_count(format);
  if (count == 1) throw InvalidInput(concat("frame: ", name_of(format), " has only one plane"));
  const PlaneSize chroma = plane_size(format, 1, 2, 2);  // Of a square of four pixels.
  const int lines_per_two_rows = 2 + (count - 1) * chroma.rows * chroma.row_bytes / 2;
  const int width = size.row_bytes;
  const std::int64_t half_lines = std::int64_t{size.rows} * 2;
  const auto height = static_cast<int>(half_lines / lines_per_two_rows);
  const bool subsampled_across = format_info(format).components[1].shift_x > 0;
  if (half_lines % lines_per_two_rows != 0 || (subsampled_across && width % 2 != 0)) {
    throw InvalidInput(concat("frame: the array is uint8 ", to_string({size.rows, width}), ", but ",
                              name_of(format), " needs (height * ", lines_per_two_rows / 2.0,
                              ", width) with even sides; "
                              "Frame.from_planes and Frame.from_buffer take odd sizes"));
  }
  const bool halves = chroma.row_bytes == 1;
  if (halves && array.stride != width) {
    throw InvalidInput(concat("frame: the array's stride is ", array.stride, " bytes, but stacked ",
                              name_of(format), " needs ", width, "; from_buffer takes padding"));
  }
  check_stride(format, 0, width, height, array.stride);
  std::array<Plane, 3> planes{array};
  for (int i = 1; i < count && array.data != nullptr; ++i) {
    const Plane& before = planes[i - 1];
    planes[i] = {before.data + before.stride * plane_size(format, i - 1, width, height).rows,
                 halves ? width / 2 : before.stride};
  }
  return {format, width, height, planes, std::move(options)};
}

ColorRange Frame::range() const {
  const bool yuv = format_info(format_).model == ColorModel::kYuv;
  return options_.range.value_or(yuv ? ColorRange::kLimited : ColorRange::kFull);
}

int Frame::bits() const {
  const FormatInfo& info = format_info(format_);
  return options_.bits.value_or(info.deep ? 8 * info.group_bytes / info.group_pixels : 8);
}

Frame Frame::with_options(FrameOptions options) const {
  return {format_, stored_width_, stored_height_, planes_, std::move(options)};
}

Frame Frame::copy() const {
  std::array<PlaneSize, 3> sizes{};
  std::int64_t total = 0;
  for (int plane = 0; plane < plane_count(format_); ++plane) {
    sizes[plane] = plane_size(format_, plane, stored_width_, stored_height_);
    total += std::int64_t{sizes[plane].row_bytes} * sizes[plane].rows;
  }
  const Tensor storage(DType::kUint8, {total});
  auto* to = static_cast<std::uint8_t*>(storage.data());
  for (int plane = 0; plane < plane_count(format_); ++plane) {
    const auto [row_bytes, rows] = sizes[plane];
    for (int row = 0; row < rows; ++row, to += row_bytes) {
      std::memcpy(to, planes_[plane].data + row * planes_[plane].stride, row_bytes);
    }
  }
  FrameOptions options = options_;
  options.owner = storage.owner();
  return from_buffer(storage.data(), storage.bytes(), format_, stored_width_, stored_height_, {},
                     std::move(options));
}

}  // namespace edgert
