// The engine's inner loops, as one table for each instruction set.
//
// A map holds each pixel's channels side by side, padded to whole vectors. Kernels compute the
// padding lanes too, but never mix them into a real channel. Sizes and steps count floats.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace edgert::engine {

// Kernels may read this many floats past a map's last pixel.
inline constexpr int kOverread = 64;

enum class Curve {
  kNone,
  kRelu,
  kClamp,   // To [low, high].
  kLeaky,   // x < 0 ? slope * x : x, with a slope for each channel.
  kSlopes,  // slope * x + rest * relu(x), with both for each channel.
  // Those below need too many registers for an Ending, and take a pass of their own.
  kGate,  // x * clamp(gain * x + bias, low, high), such as HardSwish.
  kSigmoid,
  kSilu,
  kTanh,
  kExp,
};

struct CurveSpec {
  Curve curve = Curve::kNone;
  float low = 0;
  float high = 0;
  float gain = 1;
  float bias = 0;
};

// What happens to sums on their way from the registers to a map.
struct Ending {
  float* out;
  std::ptrdiff_t pitch;   // All of a pixel of `out`, which is whole vectors.
  const float* residual;  // Added to the first `residual_channels`, before the curve.
  std::ptrdiff_t residual_pitch;
  int residual_channels;
  CurveSpec spec;  // A curve past kSlopes is left out.
  const float* slope;
  const float* rest;
};

// Some of a dense convolution's inputs. Input k of pixel p is data[start of p + taps[k]].
struct Source {
  const float* data;
  const std::int32_t* starts;  // If null, pixel p starts at p * pitch.
  std::ptrdiff_t pitch;
  const std::int32_t* taps;
  std::size_t depth;    // The number of taps.
  std::size_t skipped;  // Rows of weights that come before its own, for taps in the padding.
  bool adjacent;        // Whether the taps are known to count up by one.
};

struct DenseJob {
  const Source* sources;
  const Source* sources_end;
  int depth;  // The rows of weights for taps.
  // Panels of Kernels::panel_vectors() outputs. Each has a row of biases, then one for each tap.
  const void* weights;  // Floats, or halves for lone_pixel_halves().
  int pixels;
  Ending ending;
  // Whether a lone pixel may add its taps in another order. Where that depends on the size of the
  // batch, an image's answer would too.
  bool may_reorder;
};

// One output row of a depthwise convolution with a square kernel. It adds no residual.
struct DepthwiseJob {
  const float* rows[5];  // Those under the kernel. Null for padding.
  std::ptrdiff_t pitch;
  int width;
  int channels;  // Whole vectors. The pitch of the ending may be a multiple of it.
  int left;      // The padding. The kernel's centre must stay inside the map.
  // For each vector of channels: the biases, then each tap's weights.
  const float* weights;
  int pixels;
  Ending ending;
};

// A run of output pixels whose windows have the same taps inside the map. It adds no residual.
struct WindowJob {
  const float* const* taps;  // For the first pixel.
  int tap_count;
  std::ptrdiff_t step;  // From one pixel's window to the next.
  // For weigh(): as in DepthwiseJob, with each tap's place in the kernel.
  const float* weights;
  const int* places;
  int kernel_taps;
  float scale;  // For average().
  int pixels;
  Ending ending;
};

// in * scale + shift, with a scale and a shift for each channel.
struct AffineJob {
  const float* in;
  std::ptrdiff_t pitch;
  const float* scale;
  const float* shift;
  int pixels;
  Ending ending;
};

// Where an output row or column of a resized map reads.
struct Blend {
  int first;
  int second;
  float first_weight;
  float second_weight;
};

struct ResizeJob {
  const float* first_row;
  const float* second_row;
  std::ptrdiff_t pitch;
  Blend row;
  const Blend* columns;
  int pixels;
  float* out;  // With no gaps between pixels.
  int vectors;
};

// A two-dimensional array with any steps. Nothing outside it is touched.
struct Grid {
  float* data;
  std::ptrdiff_t row_step;
  std::ptrdiff_t step;
};

enum class Arithmetic { kAdd, kSub, kMul, kDiv, kMax, kMin, kPrelu };

// As Kernels::panel_vectors(), for dense_pairs().
static constexpr int pair_vectors(int left) { return left == 3 ? 3 : 2; }

struct Kernels {
  const char* name;
  int lanes;
  // The width of the next panel of weights, when so many vectors of outputs are left.
  int (*panel_vectors)(int left);
  void (*dense)(const DenseJob& job);
  // For one pixel, with weights of float32 or of float16.
  void (*lone_pixel)(const DenseJob& job);
  void (*lone_pixel_halves)(const DenseJob& job);
  void (*depthwise[2][2])(const DepthwiseJob& job);  // For sides 3 and 5, then strides 1 and 2.
  void (*weigh)(const WindowJob& job);
  void (*average)(const WindowJob& job);
  void (*largest)(const WindowJob& job);
  // One pixel's worth: the mean of each channel.
  void (*mean)(const float* in, std::ptrdiff_t pitch, int pixels, int vectors, float* out);
  void (*affine)(const AffineJob& job);
  void (*nearest)(const ResizeJob& job);
  void (*bilinear)(const ResizeJob& job);
  // Takes any curve that has no value for each channel. `out` may be `in`.
  void (*curve)(const CurveSpec& spec, const float* in, float* out, std::ptrdiff_t count);
  void (*combine)(Arithmetic how, const Grid& a, const Grid& b, const Grid& out, int rows,
                  int columns);
  void (*copy)(const Grid& from, const Grid& to, int rows, int columns);
  // dense() for panels of pair_vectors(), and at least two vectors of outputs. It fetches no
  // weights ahead. May be null.
  void (*dense_pairs)(const DenseJob& job) = nullptr;
  bool prefers_pairs = false;  // Whether this processor gains by it.
};

const Kernels& portable_kernels();
const Kernels& avx2_kernels();
const Kernels& avx512_kernels();
const Kernels& neon_kernels();

// Those that this build can run on this processor, slowest first.
std::vector<const Kernels*> supported_kernels();
// The fastest, unless EDGERT_ISA names an instruction set.
const Kernels& active_kernels();

}  // namespace edgert::engine
