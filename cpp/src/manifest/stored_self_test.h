// What a self-test holds, and its text. docs/self-test.md gives the format.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "edgert/frame.h"
#include "edgert/geometry.h"

namespace edgert::self_test {

inline constexpr std::size_t kMostPictures = 4;
inline constexpr std::size_t kLongestText = 299'900;  // With its key, 300 kB.

// What the original was also run with. The numbers are stored.
enum class Change : std::uint32_t { kNoPicture, kSwapped, kHalfScale, kDoubleScale, kHalfTensor };
inline constexpr std::size_t kChangeCount = 5;

// One element of an output, which a change moves far.
struct Sample {
  Change change = Change::kNoPicture;
  std::uint32_t output = 0;  // By position, since compilers rename outputs.
  std::uint32_t element = 0;
  float right = 0;
  float changed = 0;
  float range = 1;  // Of that output's values, which is what quantization divides into steps.
};

// A class, or a detection.
struct Finding {
  std::int32_t index = 0;
  float score = 0;
  std::array<float, 4> corners{};
  float angle = 0;
  std::array<std::array<float, 3>, 2> points{};  // The first and the last: x, y and score.
};

struct Case {
  Size size;
  std::string pixels;                       // I420: full range, BT.601.
  std::vector<std::uint32_t> output_sizes;  // In elements.
  std::vector<Sample> samples;
  std::vector<Finding> findings;
  std::string mask;  // The class at every few pixels.

  Frame frame() const;  // A view of `pixels`.
};

struct Stored {
  std::string head;               // Without the words for an output's name or its quantization.
  std::uint32_t head_output = 0;  // The position of the output that it reads.
  std::vector<Case> cases;

  // Throws ModelError.
  static Stored parse(std::string_view text);
  std::string text() const;
};

}  // namespace edgert::self_test
