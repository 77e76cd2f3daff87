// The row kernels: the only code that is written per instruction set.
//
// Each does one step for any pixel format, filter or output type, so those never multiply the code.
// Arguments are plain C structs on purpose: a standard template instantiated in the AVX2 file could
// be the copy that the linker keeps, and then run on a processor without AVX2.
#pragma once

#include <cstddef>
#include <cstdint>

namespace edgert::preprocess {

// Kernels work on this many pixels at once. The last block of a row overlaps the one before it, so
// float rows must have room for at least one block, and must not be both read and written.
inline constexpr int kBlock = 8;
// The same, for kernels that work on bytes. Those from widen on need rows at least this long.
inline constexpr int kByteBlock = 32;
// The widest load from a frame. Frames with shorter rows use the scalar kernels.
inline constexpr int kWindowBytes = 16;
// 16-bit rows hold levels times this.
inline constexpr int kLevelBits = 7;
inline constexpr int kLevelUnit = 1 << kLevelBits;
inline constexpr int kPairWeightUnit = 1 << 14;

// filter_band works on this many rows, and turns at most this many of their pixels at a time, so
// that they stay in the first-level cache.
inline constexpr int kBandRows = 8;
inline constexpr int kStripPixels = 320;

// What is done to levels after resampling.
enum class Finish { kNothing, kClamp, kClampAndRound };

// Where a kernel writes: row[c][x] = value * gain[c] + bias[c].
struct Sink {
  float* row[3];
  float gain[3];
  float bias[3];
};

// How a block fetches the two neighbouring samples of its eight pixels.
enum class Gather {
  kWindowOf4,  // One 16-byte load serves four pixels.
  kWindowOf2,
  kDword,  // One 4-byte load for each pixel.
  kQword,
};

struct alignas(32) PairBlock {
  // Turns the loaded bytes into pairs of 16-bit samples. See tables.cpp.
  std::uint8_t shuffle[2][32];
  std::int16_t weight[2 * kBlock];
  std::int32_t offset[kBlock];  // Of each load, in bytes. No load passes the end of the row.
};

// The horizontal filter of one component.
struct RowFilter {
  int size;  // Output pixels.
  int channels;
  int step;  // Samples from one source pixel to the next.
  int offset[3];
  int word_bits;  // For sample_pairs: 0 for bytes, or the depth of words, scaled as unpack does.

  // The taps, which are all that the scalar kernels read.
  const int* first;
  const int* count;
  const float* weights;
  int pitch;

  // The same taps laid out for sample_pairs...
  Gather gather;
  const PairBlock* blocks;

  // ...or for filter_row and filter_band. tables.cpp has the layout of each.
  int taps_per_load;  // 8, 4 or 2
  int loads;          // For each pixel.
  const std::int32_t* starts;
  const std::int16_t* fixed_weights;
  float weight_unit;
  std::uint8_t shuffle[16];
  int strip_size;  // For filter_band: so many output pixels read no more than kStripPixels.
};

// Bytes that a later call will read. A kernel asks for them little by little as it works, because
// hardware prefetchers lose the trail at each jump to a new row.
struct Ahead {
  const std::uint8_t* data;
  int bytes;
};

// One or two source rows, and those that the next call reads.
struct RowPair {
  int count;
  const std::uint8_t* row[2];
  float weight[2];
  Ahead next[2];
};

struct RowBand {
  const std::uint8_t* rows[kBandRows];
  int row_bytes;
  int out_pitch;  // Floats from one row's result to the next: `size` rounded up to 4, or more.
  bool clamps;    // Results to 0-255, after the gain.
  Ahead ahead;
};

// A stack with this shift promises few rows and no negative weight, which allows a faster sum.
// Its weights are then off by at most 0.4 of a level in all.
inline constexpr int kCoarseShift = 12;
inline constexpr int kMostCoarseRows = 14;

// Rows of bytes to be summed with fixed-point weights. Both arrays are padded to an even length.
struct RowStack {
  int count;
  const std::uint8_t* const* rows;
  const std::int16_t* weights;
  int shift;  // The weights add up to 1 << shift.
  Ahead ahead;
};

enum class Packing { kWords, kTenBits, kTwelveBits };

// One component of a frame, for sampling at any position.
struct WarpSource {
  const std::uint8_t* data;
  std::ptrdiff_t stride;
  int row_bytes;
  int width;  // Of the frame, not of the component.
  int height;
  int shift_x;
  int shift_y;
  int channels;
  int step;
  int offset[3];
  int bits;  // Above 8, samples are stored as `packing` says.
  bool deep;
  Packing packing;
  bool nearest;
  std::ptrdiff_t ahead;  // Bytes from a sample to the same one a few output rows on.
};

// Output pixel i reads stored position (x + i*dx, y + i*dy), with pixel centres on whole numbers.
struct WarpLine {
  float x;
  float y;
  float dx;
  float dy;
};

// levels[o] = clamp(sum of matrix[o][i] * in[i] + offset[o], 0, 255), rounded on request.
struct Mix {
  int inputs;  // 1 or 3
  int outputs;
  float matrix[3][3];
  float offset[3];
  bool round;
};

enum class Element { kFloat32, kFloat16, kUint8, kInt8 };

// A row of 4:2:0 or 4:2:2 video, and fixed-point weights that turn it into three colours.
struct YuvRow {
  const std::uint8_t* y;  // The first sample of each channel.
  const std::uint8_t* u;  // The chroma channel that comes first in memory, which is V in NV21.
  const std::uint8_t* v;
  int chroma_step;            // 1 for planes, 2 for pairs, 4 when luma lies between them.
  std::int16_t weight[3][3];  // Times 2^13, for each output: of y, u and v.
  std::int16_t offset[3];     // Times 2^5, with the half that rounds.
};

struct Kernels {
  // A filter of at most two taps over one or two rows.
  void (*sample_pairs)(const RowFilter& filter, const RowPair& rows, const Sink& sink);
  // A filter of any width over a 16-bit row, which has room to be read past its end.
  void (*filter_row)(const RowFilter& filter, const std::int16_t* row, Ahead ahead,
                     const Sink& sink);
  // The same filter over several rows of bytes.
  void (*filter_band)(const RowFilter& filter, const RowBand& band, const Sink& sink);
  // Sums bytes `begin` to `end` of the rows into out[begin..end), clamped to levels 0 to 255.
  void (*blend_bytes)(const RowStack& stack, int begin, int end, std::int16_t* out);
  // Sums rows[k] + channel * channel_pitch for each of `channels`.
  void (*blend_floats)(const float* const* rows, const float* weights, int count, int channels,
                       int channel_pitch, int size, Finish finish, const Sink& sink);
  // Scales samples of `bits` bits to 15 bits, by shifting. Values above their range saturate.
  void (*unpack)(Packing packing, int bits, const std::uint8_t* row, int size, std::int16_t* out);
  // Bilinear or nearest samples along a line, repeating the edge.
  void (*warp)(const WarpSource& source, const WarpLine& line, int size, const Sink& sink);
  void (*mix)(const Mix& mix, const float* const* in, int size, Ahead ahead, const Sink& sink);
  // Converts 1 row, or interleaves 3, rounding to nearest even and saturating. Writes no more than
  // `size` pixels.
  void (*pack)(Element element, const float* const* in, int channels, int size, void* out);
  // The same for bytes, as four for each pixel, of which those past `channels` are zero. Pixels are
  // `step` bytes apart.
  void (*pack_quads)(Element element, const float* const* in, int channels, int size,
                     std::uint8_t* out, std::ptrdiff_t step);
  // out[x * out_pitch + y] = in[y * in_pitch + x]
  void (*transpose)(const float* in, int in_pitch, int rows, int columns, float* out,
                    std::ptrdiff_t out_pitch);

  // Bytes, or 16-bit words of `word_bits` (if not 0) scaled as unpack scales them, to floats.
  void (*widen)(const std::uint8_t* row, int word_bits, int size, const Sink& sink);
  // The rounded mean of each 2x2 block of two rows.
  void (*halve)(const std::uint8_t* upper, const std::uint8_t* lower, int size, std::uint8_t* out);
  // out[3*x + c] = row[step*x + order[c]]
  void (*reorder)(const std::uint8_t* row, int step, const int* order, int size, std::uint8_t* out);
  // Writes three planes or, if out[1] is null, interleaves them in out[0]. `size` is even.
  void (*decode_yuv)(const YuvRow& row, int size, std::uint8_t* const* out);
};

const Kernels& scalar_kernels();
const Kernels& simd_kernels();  // AVX2 or NEON, whichever this build has.

}  // namespace edgert::preprocess
