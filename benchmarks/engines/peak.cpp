// Multiply-adds with no memory and no waiting between them: the most that one core can do.
#include <array>
#include <cstdint>

#if defined(__AVX512F__)
constexpr int kLanes = 16;
#elif defined(__AVX__)
constexpr int kLanes = 8;
#else
constexpr int kLanes = 4;
#endif
using Floats = float __attribute__((vector_size(kLanes * sizeof(float))));

// Returns how many it did. `value` is read and written, so that the compiler can drop none.
extern "C" std::int64_t multiply_add(float* value) {
  constexpr int kChains = 12;
  constexpr std::int64_t kSteps = 400'000;
  const Floats factor = Floats{} + *value;
  std::array<Floats, kChains> sums{};
  for (int chain = 0; chain < kChains; ++chain) sums[chain] += static_cast<float>(chain);
  for (std::int64_t step = 0; step < kSteps; ++step) {
#pragma GCC unroll 12
    for (Floats& sum : sums) sum = sum * factor + factor;
  }
  Floats total{};
  for (const Floats& sum : sums) total += sum;
  for (int lane = 0; lane < kLanes; ++lane) *value += total[lane];
  return kSteps * kChains * kLanes;
}
