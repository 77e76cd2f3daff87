// Copies and arithmetic over arrays with any steps.
#pragma once

#include "backends/engine/kernels/ending.h"

namespace edgert::engine {

// For floats and for vectors. A NaN on either side gives NaN.
template <Arithmetic kHow, typename Number>
static EDGERT_INLINE Number combined(Number a, Number b) {
  if constexpr (kHow == Arithmetic::kAdd) return a + b;
  if constexpr (kHow == Arithmetic::kSub) return a - b;
  if constexpr (kHow == Arithmetic::kMul) return a * b;
  if constexpr (kHow == Arithmetic::kDiv) return a / b;
  if constexpr (kHow == Arithmetic::kMax) return a > b ? a : (a <= b ? b : a + b);
  if constexpr (kHow == Arithmetic::kMin) return a < b ? a : (a >= b ? b : a + b);
  if constexpr (kHow == Arithmetic::kPrelu) return a > 0 ? a : a * b;
}

template <Arithmetic kHow>
static void combine_rows(const Grid a, const Grid b, const Grid out, int rows, int columns) {
  const auto repeats_or_runs = [](const Grid& grid) { return grid.step == 0 || grid.step == 1; };
  const bool wide = out.step == 1 && repeats_or_runs(a) && repeats_or_runs(b);
  for (std::ptrdiff_t row = 0; row < rows; ++row) {
    const float* left = a.data + row * a.row_step;
    const float* right = b.data + row * b.row_step;
    float* to = out.data + row * out.row_step;
    std::ptrdiff_t i = 0;
    if (wide && a.step == 1 && b.step == 1) {
      for (; i + kLanes <= columns; i += kLanes)
        store(to + i, combined<kHow>(load(left + i), load(right + i)));
    }
    for (; wide && i + kLanes <= columns; i += kLanes) {
      store(to + i, combined<kHow>(a.step == 0 ? splat(*left) : load(left + i),
                                   b.step == 0 ? splat(*right) : load(right + i)));
    }
    _Pragma("GCC unroll 4") for (; i < columns; ++i) to[i * out.step] =
        combined<kHow>(left[i * a.step], right[i * b.step]);
  }
}

static void combine(Arithmetic how, const Grid& a, const Grid& b, const Grid& out, int rows,
                    int columns) {
  constexpr decltype(&combine_rows<Arithmetic::kAdd>) kLoops[] = {
      combine_rows<Arithmetic::kAdd>,  combine_rows<Arithmetic::kSub>,
      combine_rows<Arithmetic::kMul>,  combine_rows<Arithmetic::kDiv>,
      combine_rows<Arithmetic::kMax>,  combine_rows<Arithmetic::kMin>,
      combine_rows<Arithmetic::kPrelu>};
  kLoops[static_cast<int>(how)](a, b, out, rows, columns);
}

using Quad = float __attribute__((vector_size(16)));

// Four columns that are contiguous in `from` become four rows that are contiguous in `to`.
static EDGERT_INLINE void transpose_quads(const float* from, std::ptrdiff_t from_step, float* to,
                                          std::ptrdiff_t to_step) {
  Quad in[4];
  EDGERT_FOR(i, 4) __builtin_memcpy(&in[i], from + i * from_step, sizeof(Quad));
  const auto [a, b, c, d] = in;
  const Quad ab[] = {{a[0], b[0], a[1], b[1]}, {a[2], b[2], a[3], b[3]}};
  const Quad cd[] = {{c[0], d[0], c[1], d[1]}, {c[2], d[2], c[3], d[3]}};
  EDGERT_FOR(i, 2) {
    const Quad first{ab[i][0], ab[i][1], cd[i][0], cd[i][1]};
    const Quad second{ab[i][2], ab[i][3], cd[i][2], cd[i][3]};
    __builtin_memcpy(to + 2 * i * to_step, &first, sizeof first);
    __builtin_memcpy(to + (2 * i + 1) * to_step, &second, sizeof second);
  }
}

static void copy_singly(const Grid from, const Grid to, int first_row, int rows, int first,
                        int last) {
  for (std::ptrdiff_t row = first_row; row < rows; ++row) {
    const float* in = from.data + row * from.row_step + first * from.step;
    float* out = to.data + row * to.row_step + first * to.step;
    _Pragma("GCC unroll 4") for (int i = first; i < last; ++i, in += from.step, out += to.step) {
      *out = *in;
    }
  }
}

static void copy_rows(const Grid from, const Grid to, int rows, int columns) {
  for (std::ptrdiff_t row = 0; row < rows; ++row) {
    const float* in = from.data + row * from.row_step;
    float* out = to.data + row * to.row_step;
    for (int i = 0; i + kLanes < columns; i += kLanes) store(out + i, load(in + i));
    store(out + columns - kLanes, load(in + columns - kLanes));
  }
}

static void copy_transposed(const Grid from, const Grid to, int rows, int columns) {
  constexpr int kBlock = 64;  // Columns, whose cache lines serve several rows.
  const int quad_rows = rows / 4 * 4;
  const int quad_columns = columns / 4 * 4;
  for (int first = 0; first < quad_columns; first += kBlock) {
    const int last = first + kBlock < quad_columns ? first + kBlock : quad_columns;
    for (int row = 0; row < quad_rows; row += 4) {
      for (int i = first; i < last; i += 4) {
        transpose_quads(from.data + row + i * from.step, from.step, to.data + row * to.row_step + i,
                        to.row_step);
      }
    }
    copy_singly(from, to, quad_rows, rows, first, last);
  }
  if (quad_columns != columns) copy_singly(from, to, 0, rows, quad_columns, columns);
}

static void copy_grid(const Grid& from, const Grid& to, int rows, int columns) {
  if (from.step == 1 && to.step == 1 && columns >= kLanes)
    return copy_rows(from, to, rows, columns);
  if (from.row_step == 1 && to.step == 1) return copy_transposed(from, to, rows, columns);
  if (from.step == 1 && to.row_step == 1) {
    return copy_transposed({from.data, 1, from.row_step}, {to.data, to.step, 1}, columns, rows);
  }
  copy_singly(from, to, 0, rows, 0, columns);
}

}  // namespace edgert::engine
