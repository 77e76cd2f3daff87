#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace edgert::kneron {

struct Chip {
  std::string_view name;
  std::uint32_t target;                   // As a NEF has it.
  std::array<std::uint16_t, 2> products;  // USB product ids, current and former.
  std::array<const char*, 2> firmware;    // Files in the SDK's res/firmware/<name>.
};

inline constexpr Chip kKl520{"KL520", 1, {0x100, 0x100}, {"fw_scpu.bin", "fw_ncpu.bin"}};
inline constexpr Chip kKl630{"KL630", 5, {0x630, 0x630}, {"kp_firmware.tar", nullptr}};
inline constexpr Chip kKl720{"KL720", 2, {0x720, 0x200}, {"fw_scpu.bin", "fw_ncpu.bin"}};
inline constexpr Chip kKl730{"KL730", 4, {0x732, 0x730}, {"kp_firmware.tar", nullptr}};
inline constexpr std::array kChips{&kKl520, &kKl630, &kKl720, &kKl730};

}  // namespace edgert::kneron
