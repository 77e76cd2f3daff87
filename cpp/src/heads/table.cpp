// Scores are compared as integers, which order as floats from 0 up do. The signed maximum is the
// best score, or NaN; the unsigned one is the lowest of the negative scores, or NaN with its sign
// set. So two instructions for each vector find the best class and check every value.
#include "heads/table.h"

#include <algorithm>
#include <cstring>

#include "base/text.h"
#include "edgert/error.h"
#include "edgert/isa.h"
#include "heads/candidate.h"
#include "heads/values.h"

namespace edgert {
namespace {

// A table of columns is read so many classes at a time: few enough for the prefetcher to follow.
constexpr int kClassesAtOnce = 8;

// The compiler's own vectors, which become SSE2, NEON or AVX2.
template <int kBytes>
struct Lanes {
  // NOLINTBEGIN(modernize-use-using): GCC ignores a dependent size in an alias.
  typedef std::int32_t Signed __attribute__((vector_size(kBytes)));
  typedef std::uint32_t Unsigned __attribute__((vector_size(kBytes)));
  // NOLINTEND(modernize-use-using)
  static constexpr int kCount = kBytes / 4;
};

struct Scan {
  std::vector<std::int32_t> best;   // Each candidate's best score, or 0.
  std::vector<std::int32_t> first;  // By column: the best class is among kClassesAtOnce from here.
  std::uint32_t lowest = 0;
};

template <typename Bits>
float float_of(Bits bits) {
  float value = 0;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

template <int kBytes>
[[gnu::always_inline]] inline void take_in(const float* values,
                                           typename Lanes<kBytes>::Signed& best,
                                           typename Lanes<kBytes>::Unsigned& lowest) {
  typename Lanes<kBytes>::Signed as_signed;
  std::memcpy(&as_signed, values, kBytes);
  const auto as_unsigned = reinterpret_cast<typename Lanes<kBytes>::Unsigned>(as_signed);
  const auto best_before = best;
  const auto lowest_before = lowest;
  best = as_signed > best_before ? as_signed : best_before;
  lowest = as_unsigned > lowest_before ? as_unsigned : lowest_before;
}

// Needs a vector's worth of candidates. The last vector overlaps the one before it.
template <int kBytes>
[[gnu::always_inline]] inline void scan_columns(const Table& table, const ScoreColumns& columns,
                                                Scan& scan) {
  using Signed = typename Lanes<kBytes>::Signed;
  constexpr int kCount = Lanes<kBytes>::kCount;
  const std::int64_t count = table.count;
  std::int32_t* const bests = scan.best.data();
  std::int32_t* const firsts = scan.first.data();
  typename Lanes<kBytes>::Unsigned lowest{};
  for (std::int32_t first = 0; first < columns.classes; first += kClassesAtOnce) {
    const float* rows[kClassesAtOnce];
    for (std::int64_t i = 0; i < kClassesAtOnce; ++i)
      rows[i] = table.values + (columns.first + std::min(first + i, columns.classes - 1)) * count;
    for (std::int64_t next = 0; next < count; next += kCount) {
      const std::int64_t at = std::min(next, count - kCount);
      Signed before;
      Signed where;
      std::memcpy(&before, bests + at, kBytes);
      std::memcpy(&where, firsts + at, kBytes);
      Signed best = before;
#pragma GCC unroll 8
      for (const float* row : rows) take_in<kBytes>(row + at, best, lowest);
      where = best > before ? Signed{} + first : where;
      std::memcpy(bests + at, &best, kBytes);
      std::memcpy(firsts + at, &where, kBytes);
    }
  }
  for (int i = 0; i < kCount; ++i) scan.lowest = std::max<std::uint32_t>(scan.lowest, lowest[i]);
}

// Needs a vector's worth of classes.
template <int kBytes>
[[gnu::always_inline]] inline void scan_rows(const Table& table, const ScoreColumns& columns,
                                             Scan& scan) {
  constexpr int kCount = Lanes<kBytes>::kCount;
  const std::int64_t last = columns.classes - kCount;
  typename Lanes<kBytes>::Unsigned lowest{};
  for (std::int64_t row = 0; row < table.count; ++row) {
    const float* scores = table.values + row * table.width + columns.first;
    typename Lanes<kBytes>::Signed best{};
    for (std::int64_t at = 0; at < last; at += kCount) take_in<kBytes>(scores + at, best, lowest);
    take_in<kBytes>(scores + last, best, lowest);
    std::int32_t most = 0;
#pragma GCC unroll 8
    for (int i = 0; i < kCount; ++i) most = std::max<std::int32_t>(most, best[i]);
    scan.best[row] = most;
  }
  for (int i = 0; i < kCount; ++i) scan.lowest = std::max<std::uint32_t>(scan.lowest, lowest[i]);
}

template <int kBytes>
[[gnu::always_inline]] inline void scan_table(const Table& table, const ScoreColumns& columns,
                                              Scan& scan) {
  if (table.by_column) return scan_columns<kBytes>(table, columns, scan);
  scan_rows<kBytes>(table, columns, scan);
}

#ifdef EDGERT_AVX2
[[gnu::target("avx2")]] void scan_with_avx2(const Table& table, const ScoreColumns& columns,
                                            Scan& scan) {
  scan_table<32>(table, columns, scan);
}
#endif

Scan scanned(const Table& table, const ScoreColumns& columns) {
  Scan scan;
  scan.best.resize(table.count);
  if (table.by_column) scan.first.resize(table.count);
  const std::int64_t side_by_side = table.by_column ? table.count : columns.classes;
#ifdef EDGERT_AVX2
  if (side_by_side >= 8 && active_isa() == Isa::kAvx2) {
    scan_with_avx2(table, columns, scan);
    return scan;
  }
#endif
  if (side_by_side >= 4) {
    scan_table<16>(table, columns, scan);
  } else {
    scan_table<4>(table, columns, scan);
  }
  return scan;
}

[[noreturn]] void refuse_score(float value) {
  if (!std::isfinite(value)) refuse_nan("boxes");
  throw InvalidInput(concat("it has a score of ", value, ", but scores are 0 to 1"));
}

}  // namespace

Box Table::corners(std::int64_t candidate, std::int64_t first) const {
  return {at(candidate, first), at(candidate, first + 1), at(candidate, first + 2),
          at(candidate, first + 3)};
}

Box Table::centred(std::int64_t candidate) const {
  return box_around(at(candidate, 0), at(candidate, 1), at(candidate, 2), at(candidate, 3));
}

float checked_score(float value) {
  if (!is_score(value)) refuse_score(value);
  return std::clamp(value, 0.0F, 1.0F);
}

std::vector<BestClass> best_classes(const Table& table, const ScoreColumns& columns,
                                    double min_score) {
  const Scan scan = scanned(table, columns);
  if (!(float_of(scan.lowest) >= -kScoreSlack)) refuse_score(float_of(scan.lowest));
  const auto worth_a_look = static_cast<float>(std::min(min_score, 1.0) * 0.999);
  std::vector<BestClass> found;
  for (std::int64_t i = 0; i < table.count; ++i) {
    const float best = float_of(scan.best[i]);
    // A low objectness must not hide a class's value that is no score.
    const float product = columns.has_objectness
                              ? checked_score(best) * checked_score(table.at(i, columns.first - 1))
                              : best;
    if (product < worth_a_look) continue;
    const float score = checked_score(product);
    if (score < min_score) continue;
    int index = table.by_column ? scan.first[i] : 0;
    while (best > 0 && table.at(i, columns.first + index) != best) ++index;
    found.push_back({i, index, score});
  }
  return found;
}

}  // namespace edgert
