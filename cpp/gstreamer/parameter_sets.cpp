// GStreamer's own parsers for these are in its "bad" libraries, which a board may lack.
#include "parameter_sets.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace edgert::gstreamer {
namespace {

// Reading past the end throws std::out_of_range, which also ends every loop over a damaged count.
class Bits {
 public:
  explicit Bits(std::string_view unit) {
    constexpr std::string_view kEscape("\0\0\3", 3);
    for (std::size_t i = 0; i < unit.size(); ++i) {
      if (i < 2 || unit.substr(i - 2, 3) != kEscape) bytes_ += unit[i];
    }
  }

  void skip(std::size_t count) { at_ += count; }
  bool flag() { return fixed(1) != 0; }

  std::uint32_t fixed(int count) {
    std::uint32_t value = 0;
    for (; count > 0; --count, ++at_)
      value = value << 1 | (static_cast<unsigned char>(bytes_.at(at_ / 8)) >> (7 - at_ % 8) & 1);
    return value;
  }

  // An unsigned Exp-Golomb number.
  std::uint32_t code() {
    int zeros = 0;
    while (!flag()) {
      if (++zeros > 31) throw std::out_of_range("code");
    }
    return (1U << zeros) - 1 + fixed(zeros);
  }

  void skip_codes(std::uint32_t count) {
    for (; count > 0; --count) code();
  }

 private:
  std::string bytes_;
  std::size_t at_ = 0;
};

// H.264, 7.3.2.1.1, up to the flag of the usability information.
void skip_h264_fields(Bits& bits) {
  constexpr std::array kWithChromaFormat{44U,  83U,  86U,  100U, 110U, 118U, 122U,
                                         128U, 134U, 135U, 138U, 139U, 244U};
  const std::uint32_t profile = bits.fixed(32) >> 16 & 0xFF;
  bits.skip_codes(1);
  if (std::count(kWithChromaFormat.begin(), kWithChromaFormat.end(), profile) != 0) {
    const bool full_chroma = bits.code() == 3;
    if (full_chroma) bits.skip(1);
    bits.skip_codes(2);
    bits.skip(1);
    const int scaling_lists = bits.flag() ? (full_chroma ? 12 : 8) : 0;
    for (int list = 0; list < scaling_lists; ++list) {
      std::uint8_t scale = bits.flag() ? 8 : 0;
      for (int left = list < 6 ? 16 : 64; left > 0 && scale != 0; --left) {
        const std::uint32_t code = bits.code();
        scale += code % 2 != 0 ? code / 2 + 1 : -(code / 2);
      }
    }
  }
  bits.skip_codes(1);
  const std::uint32_t order_type = bits.code();
  if (order_type == 0) bits.skip_codes(1);
  if (order_type == 1) {
    bits.skip(1);
    bits.skip_codes(2);
    bits.skip_codes(bits.code());
  }
  bits.skip_codes(1);
  bits.skip(1);
  bits.skip_codes(2);                   // The size.
  bits.skip(bits.flag() ? 1 : 2);       // Frames or fields.
  if (bits.flag()) bits.skip_codes(4);  // The crop.
}

// HEVC, 7.3.4.
void skip_hevc_scaling_lists(Bits& bits) {
  for (int size = 0; size < 4; ++size) {
    for (int list = 0; list < (size == 3 ? 2 : 6); ++list)
      bits.skip_codes(bits.flag() ? (size == 0 ? 16 : 64) + (size > 1 ? 1 : 0) : 1);
  }
}

// HEVC, 7.3.7. A set may be given by the one before, so each one's distances are kept.
void skip_hevc_reference_sets(Bits& bits) {
  std::vector<std::int64_t> before;
  for (std::uint32_t set = 0, sets = bits.code(); set < sets; ++set) {
    std::vector<std::int64_t> distances;
    if (set > 0 && bits.flag()) {
      const std::int64_t sign = bits.flag() ? -1 : 1;
      const std::int64_t shift = sign * (bits.code() + std::int64_t{1});
      before.push_back(0);
      for (const std::int64_t distance : before) {
        const bool used = bits.flag();
        if ((used || bits.flag()) && distance + shift != 0) distances.push_back(distance + shift);
      }
    } else {
      const std::uint32_t earlier = bits.code();
      const std::uint32_t later = bits.code();
      for (const auto& [count, sign] : {std::pair(earlier, -1), std::pair(later, 1)}) {
        for (std::int64_t i = 0, distance = 0; i < count; ++i, bits.skip(1))
          distances.push_back(distance += sign * (bits.code() + std::int64_t{1}));
      }
    }
    // Earlier pictures come first, and on either side the nearest.
    std::sort(distances.begin(), distances.end(), [](std::int64_t a, std::int64_t b) {
      return std::pair(a > 0, std::abs(a)) < std::pair(b > 0, std::abs(b));
    });
    before = std::move(distances);
  }
}

// HEVC, 7.3.2.2, up to the flag of the usability information.
void skip_hevc_fields(Bits& bits) {
  constexpr std::size_t kProfileBits = 88;
  constexpr std::size_t kLevelBits = 8;
  const std::uint32_t sub_layers = bits.fixed(24) >> 1 & 7;
  bits.skip(kProfileBits + kLevelBits);
  const std::uint32_t present = sub_layers > 0 ? bits.fixed(16) : 0;
  for (std::uint32_t i = 0; i < sub_layers; ++i)
    bits.skip((present >> (15 - 2 * i) & 1) * kProfileBits +
              (present >> (14 - 2 * i) & 1) * kLevelBits);
  bits.skip_codes(1);
  if (bits.code() == 3) bits.skip(1);   // The chroma format.
  bits.skip_codes(2);                   // The size.
  if (bits.flag()) bits.skip_codes(4);  // The crop.
  bits.skip_codes(2);
  const std::size_t order_bits = bits.code() + std::size_t{4};
  bits.skip_codes(3 * (bits.flag() ? sub_layers + 1 : 1) + 6);
  if (const bool scales = bits.flag(); scales && bits.flag()) skip_hevc_scaling_lists(bits);
  bits.skip(2);
  if (bits.flag()) {  // Blocks of raw samples.
    bits.skip(8);
    bits.skip_codes(2);
    bits.skip(1);
  }
  skip_hevc_reference_sets(bits);
  if (bits.flag()) bits.skip(bits.code() * (order_bits + 1));  // Long-term references.
  bits.skip(2);
}

}  // namespace

bool is_sequence_parameter_set(Codec codec, std::string_view unit) {
  if (unit.empty()) return false;
  return codec == Codec::kH264 ? (unit[0] & 0x9F) == 7 : (unit[0] & 0xFF) >> 1 == 33;
}

std::optional<SignalType> signal_type_in(Codec codec, std::string_view unit) {
  constexpr std::size_t kLongestUnit = 4096;
  constexpr std::uint32_t kExplicitAspect = 255;
  Bits bits(unit.substr(0, kLongestUnit));
  try {
    codec == Codec::kH264 ? skip_h264_fields(bits) : skip_hevc_fields(bits);
    // The usability information begins alike in both.
    if (!bits.flag()) return std::nullopt;
    if (bits.flag() && bits.fixed(8) == kExplicitAspect) bits.skip(32);
    if (bits.flag()) bits.skip(1);  // Overscan.
    if (!bits.flag()) return std::nullopt;
    bits.skip(3);
    SignalType type{bits.flag(), std::nullopt};
    if (bits.flag()) type.matrix = bits.fixed(24) & 0xFF;
    return type;
  } catch (const std::out_of_range&) {
    return std::nullopt;
  }
}

}  // namespace edgert::gstreamer
