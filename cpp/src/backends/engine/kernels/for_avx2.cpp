#include "backends/engine/kernels/pairs.h"
#include "backends/engine/kernels/table.h"

namespace edgert::engine {

static constexpr Kernels avx2_table(bool prefers_pairs) {
  Kernels table = kernel_table("avx2");
  table.dense_pairs = dense_pairs;
  table.prefers_pairs = prefers_pairs;
  return table;
}

const Kernels& avx2_kernels() {
  static constexpr Kernels kUsual = avx2_table(/*prefers_pairs=*/false);
  static constexpr Kernels kZen3 = avx2_table(/*prefers_pairs=*/true);
  // Zen 3 brought this instruction, which older compilers know though they don't know Zen 3. Before
  // it a multiply-add took five cycles, and eight sums would leave the units idle.
  return __builtin_cpu_is("amd") && __builtin_cpu_supports("vpclmulqdq") ? kZen3 : kUsual;
}

}  // namespace edgert::engine
