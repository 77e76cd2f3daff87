#pragma once

#include <array>

#include "edgert/frame.h"
#include "preprocess/kernels/kernels.h"
#include "preprocess/scratch.h"

namespace edgert::preprocess {

// The normalised value of the padding, for each channel.
using PadValues = std::array<float, 3>;

// Produces the picture's part of the tensor one row at a time, in any order and from any thread.
class Sampler {
 public:
  Sampler() = default;
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;
  virtual ~Sampler() = default;

  // True if the rows that it produces are the tensor's columns.
  virtual bool sideways() const = 0;
  // Makes a thread's scratch ready for a new frame.
  virtual void begin(Scratch& scratch) const = 0;
  virtual void sample_row(const Frame& frame, int row, const Sink& out, const PadValues& pad,
                          Scratch& scratch) const = 0;
  // Writes rows `begin` to `end` as interleaved 8-bit levels, `pitch` bytes apart, and returns
  // true, if it can do so without floats.
  virtual bool copy_rows(const Frame& /*frame*/, int /*begin*/, int /*end*/, std::uint8_t* /*out*/,
                         std::ptrdiff_t /*pitch*/) const {
    return false;
  }
};

}  // namespace edgert::preprocess
