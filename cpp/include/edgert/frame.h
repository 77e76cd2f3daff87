#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "edgert/api.h"
#include "edgert/names.h"

namespace edgert {

// The longest side of a frame or of a preprocessed tensor, in pixels.
inline constexpr int kMaxSide = 16384;

// Byte layouts follow V4L2. Subsampled chroma rounds up, so odd sizes are valid.
enum class PixelFormat {
  kRgb,
  kBgr,
  kRgba,  // Alpha is ignored.
  kBgra,
  kGray,
  kGray16,  // Little-endian, with the value in the low FrameOptions::bits bits.
  kY10p,    // Four 10-bit pixels in five bytes.
  kY12p,    // Two 12-bit pixels in three bytes.
  kNv12,
  kNv21,
  kI420,
  kI422,
  kI444,
  kYuyv,
  kUyvy,
};
EDGERT_NAMED_ENUM(PixelFormat);

enum class ColorMatrix { kBt601, kBt709, kBt2020 };
EDGERT_NAMED_ENUM(ColorMatrix);
enum class ColorRange { kLimited, kFull };
EDGERT_NAMED_ENUM(ColorRange);

struct Plane {
  const std::uint8_t* data = nullptr;  // The first byte of the top row.
  std::ptrdiff_t stride = 0;           // Bytes from one row to the next; negative for bottom-up.
};

struct PlaneSize {
  int row_bytes = 0;  // Without padding.
  int rows = 0;
};

EDGERT_API std::vector<PixelFormat> pixel_formats();  // All of them.
EDGERT_API int plane_count(PixelFormat format);
// Throws InvalidInput if the width or height is outside 1 to kMaxSide.
EDGERT_API PlaneSize plane_size(PixelFormat format, int plane, int width, int height);

// The matrix of video that states none, by its stored size: BT.709 if both sides are over 576
// pixels, as players take HD, or else BT.601. Every front end uses this for untagged sources.
EDGERT_API ColorMatrix untagged_matrix(int width, int height);

struct FrameOptions {
  ColorMatrix matrix = ColorMatrix::kBt601;  // Used by YUV formats only.
  std::optional<ColorRange> range;           // Unset: limited for YUV, full for the rest.
  std::optional<int> bits;                   // 8 to 16. Required for kGray16, and only for it.
  int rotation = 0;                          // 0, 90, 180 or 270 degrees clockwise to upright.
  std::optional<double> timestamp;           // Seconds, on the caller's clock.
  // Keeps the pixels alive. Released once, on any thread, when the last copy of the Frame goes.
  std::shared_ptr<const void> owner;
  double pixel_aspect = 1;  // A stored pixel's width over its height, before rotation. 0.01 to 100.
};

// Where the planes lie in one buffer. Each list is empty or has an entry for every plane.
struct BufferLayout {
  // Empty: no padding. One entry also serves several planes: chroma strides follow as in V4L2.
  std::vector<std::ptrdiff_t> strides;
  std::vector<std::ptrdiff_t> offsets;  // Empty: each plane follows the one before.
};

// A read-only view of a camera's buffer. Copying a Frame does not copy its pixels.
class EDGERT_API Frame {
 public:
  // `width` and `height` are as stored, before rotation. Throws InvalidInput.
  Frame(PixelFormat format, int width, int height, const std::array<Plane, 3>& planes,
        FrameOptions options = {});

  // As above, and also checks that every row lies within the `size` bytes at `data`.
  static Frame from_buffer(const void* data, std::size_t size, PixelFormat format, int width,
                           int height, const BufferLayout& layout = {}, FrameOptions options = {});

  // Several planes in one array of `size`, one below the other, as OpenCV holds YUV. Planes of half
  // the width lie two rows to a line, so their array can have no padding.
  static Frame from_stacked(PixelFormat format, Plane array, PlaneSize size,
                            FrameOptions options = {});

  PixelFormat format() const { return format_; }
  // As a player shows the picture: its stored rows stretched to square pixels, and then upright.
  // Regions and results are in these pixels.
  int width() const { return sideways() ? stored_height_ : stretched_width_; }
  int height() const { return sideways() ? stretched_width_ : stored_height_; }
  int stored_width() const { return stored_width_; }
  int stored_height() const { return stored_height_; }
  const std::array<Plane, 3>& planes() const { return planes_; }
  ColorMatrix matrix() const { return options_.matrix; }
  ColorRange range() const;
  int bits() const;  // Per sample, for any format.
  int rotation() const { return options_.rotation; }
  double pixel_aspect() const { return options_.pixel_aspect; }
  std::optional<double> timestamp() const { return options_.timestamp; }
  bool has_owner() const { return options_.owner.use_count() != 0; }
  const FrameOptions& options() const { return options_; }

  // The same pixels with other options.
  Frame with_options(FrameOptions options) const;
  // A frame that owns a copy of the pixels.
  Frame copy() const;

 private:
  bool sideways() const { return options_.rotation % 180 != 0; }

  PixelFormat format_;
  int stored_width_;
  int stored_height_;
  int stretched_width_ = 0;
  std::array<Plane, 3> planes_;
  FrameOptions options_;
};

}  // namespace edgert
