// Memory between two pages that fault, so that a stray access fails on any machine or emulator.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <random>
#include <vector>

#include "edgert/edgert.h"

namespace edgert::testing {

// `size` bytes that touch the guard page after them or, with `at_start`, the one before.
inline std::shared_ptr<std::uint8_t> guarded(std::size_t size, bool at_start = false) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t usable = (size + page - 1) / page * page;
  void* mapped = mmap(nullptr, usable + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  std::uint8_t* first = static_cast<std::uint8_t*>(mapped) + page;
  mprotect(first, usable, PROT_READ | PROT_WRITE);
  return {at_start ? first : first + usable - size,
          [=](std::uint8_t*) { munmap(mapped, usable + 2 * page); }};
}

// Noise, with each plane against a guard page, and rows that may be padded or run bottom-up.
inline Frame noise_frame(std::mt19937& random, PixelFormat format, int width, int height,
                         FrameOptions options = {}) {
  auto owners = std::make_shared<std::vector<std::shared_ptr<std::uint8_t>>>();
  std::array<Plane, 3> planes{};
  for (int i = 0; i < plane_count(format); ++i) {
    const auto [row_bytes, rows] = plane_size(format, i, width, height);
    const std::ptrdiff_t stride =
        row_bytes + static_cast<int>(random() % 2 == 0 ? 0 : random() % 19);
    const std::size_t size = stride * (rows - 1) + row_bytes;
    std::uint8_t* data = owners->emplace_back(guarded(size, random() % 4 == 0)).get();
    auto state = static_cast<std::uint32_t>(random());
    for (std::size_t at = 0; at < size; ++at)
      data[at] = (state = state * 1664525 + 1013904223) >> 24;
    planes[i] =
        random() % 4 == 0 ? Plane{data + stride * (rows - 1), -stride} : Plane{data, stride};
  }
  if (format == PixelFormat::kGray16) options.bits = 14 + random() % 3;
  options.owner = owners;
  return {format, width, height, planes, options};
}

}  // namespace edgert::testing
