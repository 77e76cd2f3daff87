// Each of the engine's kernels against a slow, obvious twin, with every array against a guard page.
#include "backends/engine/kernels/kernels.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/half.h"
#include "engine/sixteen_lanes.h"
#include "guarded.h"

namespace edgert::engine {

namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

class EngineKernels : public ::testing::TestWithParam<const Kernels*> {
 protected:
  int pick(int low, int high) { return low + static_cast<int>(random_() % (high - low + 1)); }

  // Sixteenths, so that sums are exact in any order, and float16 holds them.
  float* numbers(int count) {
    const auto& block = blocks_.emplace_back(testing::guarded(count * sizeof(float)));
    auto* values = reinterpret_cast<float*>(block.get());
    for (int i = 0; i < count; ++i) values[i] = static_cast<float>(pick(-32, 32)) / 16;
    return values;
  }

  Ending any_ending(int pixels, int pitch, bool with_residual) {
    Ending ending{numbers(pixels * pitch), pitch,         nullptr, 0, 0, {},
                  numbers(pitch),          numbers(pitch)};
    ending.spec.curve = static_cast<Curve>(pick(0, static_cast<int>(Curve::kSlopes)));
    if (ending.spec.curve == Curve::kClamp) ending.spec = {Curve::kClamp, -1, 6};
    if (with_residual && pick(0, 2) != 0) {
      ending.residual_channels = pick(0, 1) == 0 ? pitch : pick(1, pitch);
      ending.residual_pitch = (ending.residual_channels + lanes - 1) / lanes * lanes;
      ending.residual = numbers(pixels * static_cast<int>(ending.residual_pitch) + kOverread);
    }
    return ending;
  }

  // sum(pixel, channel) is what the kernel should have had before its ending.
  template <typename Sum>
  static void expect_output(const Ending& ending, int pixels, const Sum& sum) {
    for (int p = 0; p < pixels; ++p) {
      for (int c = 0; c < ending.pitch; ++c) {
        float x = sum(p, c);
        if (c < ending.residual_channels) x += ending.residual[p * ending.residual_pitch + c];
        const CurveSpec& spec = ending.spec;
        if (spec.curve == Curve::kRelu) x = std::max(x, 0.0F);
        if (spec.curve == Curve::kClamp) x = std::clamp(x, spec.low, spec.high);
        if (spec.curve == Curve::kLeaky && x < 0) x *= ending.slope[c];
        if (spec.curve == Curve::kSlopes)
          x = x * ending.slope[c] + std::max(x, 0.0F) * ending.rest[c];
        const float got = ending.out[p * ending.pitch + c];
        if (got != x)
          FAIL() << got << " for " << x << " at pixel " << p << " of " << pixels << ", channel "
                 << c << " of " << ending.pitch;
      }
    }
  }

  // Row 0 has the biases, and each other row a tap.
  float panel_weight(const float* weights, int depth, int pitch, int row, int channel,
                     bool pairs) const {
    for (int first = 0;;) {
      const int width =
          (pairs ? pair_vectors : kernels.panel_vectors)((pitch - first) / lanes) * lanes;
      if (channel < first + width)
        return weights[first * (depth + 1) + row * width + channel - first];
      first += width;
    }
  }

  float lane_weight(const float* weights, int taps, int row, int channel) const {
    return weights[(channel / lanes * (taps + 1) + row) * lanes + channel % lanes];
  }

  const Kernels& kernels = *GetParam();
  const int lanes = kernels.lanes;

 private:
  std::mt19937 random_{1};
  std::vector<std::shared_ptr<std::uint8_t>> blocks_;
};

TEST_P(EngineKernels, Dense) {
  for (int round = 0; round < (kernels.dense_pairs == nullptr ? 120 : 600); ++round) {
    const bool pairs = round >= 120;
    const bool lone = !pairs && round % 3 == 2;
    const bool halves = lone && round % 2 == 1;
    const int pixels = lone ? 1 : (round % 120 == 0 ? 151 : pick(1, 21));
    const int pitch = lanes * (lone ? round / 6 + 1 : round % 7 + (pairs ? 2 : 1));
    std::vector<Source> sources(pick(0, 1) == 0 ? 1 : pick(1, 3));
    std::vector<std::vector<std::int32_t>> tables(2 * sources.size());
    int depth = 0;
    for (std::size_t i = 0; i < sources.size(); ++i) {
      const int step = pick(1, 13);
      std::vector<std::int32_t>& taps = tables[2 * i];
      std::vector<std::int32_t>& starts = tables[2 * i + 1];
      const bool adjacent = pick(0, 1) == 0;
      const int first = pick(0, step - 1);
      for (int k = pairs && round % 2 == 0 ? step % 4 : first; k < step - static_cast<int>(i); ++k)
        taps.push_back(adjacent ? k : pick(0, step - 1));
      for (int p = pick(0, 2) == 0 ? pixels : 0; p > 0; --p) starts.push_back((p - 1) * step);
      sources[i] = {numbers(pixels * step),
                    starts.empty() ? nullptr : starts.data(),
                    step,
                    taps.data(),
                    taps.size(),
                    static_cast<std::size_t>(pick(0, 1)),
                    adjacent};
      depth += static_cast<int>(taps.size() + sources[i].skipped);
    }
    const float* weights = numbers((depth + 1) * pitch);
    std::vector<std::uint16_t> narrow(halves ? (depth + 1) * pitch : 0);
    for (std::size_t i = 0; i < narrow.size(); ++i) narrow[i] = float_to_half(weights[i]);
    DenseJob job{sources.data(), sources.data() + sources.size(),
                 depth,          weights,
                 pixels,         any_ending(pixels, pitch, /*with_residual=*/true),
                 pick(0, 1) == 0};
    if (halves) job.weights = narrow.data();
    const auto many = pairs ? kernels.dense_pairs : kernels.dense;
    (halves ? kernels.lone_pixel_halves : (lone ? kernels.lone_pixel : many))(job);
    expect_output(job.ending, pixels, [&](int p, int c) {
      float sum = panel_weight(weights, depth, pitch, 0, c, pairs);
      int row = 0;
      for (const Source& source : sources) {
        row += static_cast<int>(source.skipped);
        const float* in =
            source.data + (source.starts != nullptr ? source.starts[p] : p * source.pitch);
        for (std::size_t k = 0; k < source.depth; ++k)
          sum += in[source.taps[k]] * panel_weight(weights, depth, pitch, ++row, c, pairs);
      }
      return sum;
    });
  }
}

TEST_P(EngineKernels, Depthwise) {
  // With eight lanes, long rows of a 3x3 kernel have a loop of their own.
  for (int round = 0; round < (lanes == 8 ? 240 : 104); ++round) {
    const bool long_row = round >= 104;
    const int side = round % 2 == 0 || long_row ? 3 : 5;
    const int stride = round / 2 % 2 + 1;
    const int pixels = long_row ? 8 * pick(2, 4) + pick(0, 1) * pick(1, 7) : round / 4 + 1;
    const int pitch = lanes * pick(1, 2);
    const int left = pick(0, side / 2);
    const int width = (pixels - 1) * stride + side - left - pick(0, side / 2);
    DepthwiseJob job{{},     pitch + lanes * pick(0, 1),
                     width,  pitch,
                     left,   numbers((side * side + 1) * pitch),
                     pixels, any_ending(pixels, pitch, /*with_residual=*/false)};
    for (int i = 0; i < side; ++i)
      job.rows[i] = pick(0, 4) == 0 ? nullptr : numbers(width * static_cast<int>(job.pitch));
    kernels.depthwise[side / 5][stride - 1](job);
    expect_output(job.ending, pixels, [&](int p, int c) {
      float sum = lane_weight(job.weights, side * side, 0, c);
      for (int tap = 0; tap < side * side; ++tap) {
        const float* row = job.rows[tap / side];
        const int x = p * stride - left + tap % side;
        if (row != nullptr && x >= 0 && x < width)
          sum += row[x * job.pitch + c] * lane_weight(job.weights, side * side, tap + 1, c);
      }
      return sum;
    });
  }
}

TEST_P(EngineKernels, Windows) {
  constexpr int kPlaces[] = {0, 2, 3, 5};
  for (int round = 0; round < 42; ++round) {
    const int pixels = round / 3 + 1;
    const int pitch = lanes * pick(1, 3);
    const int step = pitch * pick(1, 2);
    std::vector<const float*> taps(pick(1, 4));
    for (const float*& tap : taps) tap = numbers((pixels - 1) * step + pitch);
    const WindowJob job{taps.data(),
                        static_cast<int>(taps.size()),
                        step,
                        numbers(7 * pitch),
                        kPlaces,
                        6,
                        0.25F,
                        pixels,
                        any_ending(pixels, pitch, /*with_residual=*/false)};
    const int kind = round % 3;
    std::array{kernels.weigh, kernels.average, kernels.largest}[kind](job);
    expect_output(job.ending, pixels, [&](int p, int c) {
      std::array<float, 3> all{lane_weight(job.weights, 6, 0, c), 0, -kInfinity};
      for (std::size_t i = 0; i < taps.size(); ++i) {
        const float x = taps[i][p * step + c];
        all = {all[0] + x * lane_weight(job.weights, 6, kPlaces[i] + 1, c), all[1] + x / 4,
               std::max(all[2], x)};
      }
      return all[kind];
    });
  }
}

TEST_P(EngineKernels, AffineAndMean) {
  for (const int pixels : {1, 2, 5, 6, 7, 13, 128, 131, 260}) {
    const int pitch = lanes * pick(1, 3);
    const int step = pitch + pick(0, 3);
    const float* in = numbers(pixels * step);
    const AffineJob job{in,
                        step,
                        numbers(pitch),
                        numbers(pitch),
                        pixels,
                        any_ending(pixels, pitch, /*with_residual=*/true)};
    kernels.affine(job);
    expect_output(job.ending, pixels,
                  [&](int p, int c) { return in[p * step + c] * job.scale[c] + job.shift[c]; });
    float* means = numbers(pitch);
    kernels.mean(in, step, pixels, pitch / lanes, means);
    for (int c = 0; c < pitch; ++c) {
      float sum = 0;
      for (int p = 0; p < pixels; ++p) sum += in[p * step + c];
      ASSERT_EQ(means[c], sum / static_cast<float>(pixels));
    }
  }
}

TEST_P(EngineKernels, Resizing) {
  const std::vector<Blend> columns{{0, 0, 0.5F, 0.5F}, {0, 1, 0.75F, 0.25F}, {2, 3, 0, 1}};
  const int pitch = 2 * lanes;
  const ResizeJob job{numbers(4 * pitch),
                      numbers(4 * pitch),
                      pitch,
                      {0, 1, 0.25F, 0.75F},
                      columns.data(),
                      3,
                      numbers(3 * pitch),
                      2};
  const Ending plain{job.out, pitch, nullptr, 0, 0, {}, nullptr, nullptr};
  kernels.nearest(job);
  expect_output(plain, 3,
                [&](int p, int c) { return job.first_row[columns[p].first * pitch + c]; });
  kernels.bilinear(job);
  expect_output(plain, 3, [&](int p, int c) {
    const auto across = [&, blend = columns[p]](const float* row) {
      return row[blend.first * pitch + c] * blend.first_weight +
             row[blend.second * pitch + c] * blend.second_weight;
    };
    return across(job.first_row) / 4 + across(job.second_row) * 3 / 4;
  });
}

TEST_P(EngineKernels, Curves) {
  std::vector<float> given{kNan, -kNan, kInfinity, -kInfinity, 0, 1e-20F, -1e30F, 1e30F};
  for (int i = -500; i <= 500; ++i) given.push_back(static_cast<float>(i * std::abs(i)) / 2400);
  const std::pair<CurveSpec, double (*)(double)> twins[] = {
      {{Curve::kRelu}, [](double x) { return x < 0 ? 0 : x; }},
      {{Curve::kClamp, -1, 6}, [](double x) { return std::clamp(x, -1.0, 6.0); }},
      {{Curve::kGate, 0, 1, 0.25F, 0.5F},
       [](double x) { return x * std::clamp(x / 4 + 0.5, 0.0, 1.0); }},
      {{Curve::kSigmoid}, [](double x) { return 1 / (1 + std::exp(-x)); }},
      {{Curve::kSilu}, [](double x) { return x / (1 + std::exp(-x)); }},
      {{Curve::kTanh}, [](double x) { return std::tanh(x); }},
      {{Curve::kExp}, [](double x) { return std::exp(x); }}};
  const auto count = static_cast<int>(given.size());
  float* values = numbers(count);
  for (const auto& [spec, twin] : twins) {
    std::copy(given.begin(), given.end(), values);
    kernels.curve(spec, values, values, count);
    for (int i = 0; i < count; ++i) {
      const double wanted = twin(given[i]);
      const bool same = std::isnan(wanted) ? std::isnan(values[i])
                        : wanted > std::numeric_limits<float>::max()
                            ? values[i] == kInfinity
                            : std::abs(values[i] - wanted) <= 5e-6 * std::abs(wanted) + 1e-35;
      ASSERT_TRUE(same) << "curve " << static_cast<int>(spec.curve) << " of " << given[i] << " is "
                        << values[i] << ", not " << wanted;
    }
  }
}

TEST_P(EngineKernels, EndingsKeepNanAndInfinity) {
  const float given[] = {kNan, -kNan, kInfinity, -kInfinity};
  const std::pair<CurveSpec, std::array<float, 2>> ends[] = {
      {{Curve::kNone}, {kInfinity, -kInfinity}},
      {{Curve::kRelu}, {kInfinity, 0}},
      {{Curve::kClamp, 0, 6}, {6, 0}},
      {{Curve::kLeaky}, {kInfinity, -kInfinity}},
      {{Curve::kSlopes}, {kInfinity, -kInfinity}}};
  float* in = numbers(lanes);
  std::copy_n(given, 4, in);
  const std::vector<float> ones(lanes, 1);
  for (const auto& [spec, infinities] : ends) {
    float* out = numbers(lanes);
    kernels.affine({in,
                    lanes,
                    ones.data(),
                    ones.data(),
                    1,
                    {out, lanes, nullptr, 0, 0, spec, ones.data(), ones.data()}});
    EXPECT_TRUE(std::isnan(out[0]) && std::isnan(out[1]));
    EXPECT_EQ((std::array{out[2], out[3]}), infinities);
  }
}

TEST_P(EngineKernels, Grids) {
  constexpr float (*kTwins[])(float, float) = {[](float a, float b) { return a + b; },
                                               [](float a, float b) { return a - b; },
                                               [](float a, float b) { return a * b; },
                                               [](float a, float b) { return a / b; },
                                               [](float a, float b) { return std::max(a, b); },
                                               [](float a, float b) { return std::min(a, b); },
                                               [](float a, float b) { return a > 0 ? a : a * b; },
                                               [](float a, float /*b*/) { return a; }};
  for (int round = 0; round < 240; ++round) {
    const int rows = pick(1, 10);
    const int columns = round % 5 == 0 ? pick(60, 80) : pick(1, 20);
    // By rows, by columns, with gaps, or with a value repeated along each row.
    const auto grid = [&](int kind) {
      const auto [row_step, step] = std::array<std::pair<int, int>, 5>{
          {{columns, 1}, {columns + 3, 1}, {1, rows}, {2 * columns, 2}, {1, 0}}}[kind];
      return Grid{numbers((rows - 1) * row_step + (columns - 1) * step + 1), row_step, step};
    };
    const Grid a = grid(pick(0, 4));
    const Grid b = grid(pick(0, 4));
    const Grid out = grid(pick(0, 3));
    const int kind = round % 2 == 0 ? 7 : round / 2 % 7;
    kind == 7 ? kernels.copy(a, out, rows, columns)
              : kernels.combine(static_cast<Arithmetic>(kind), a, b, out, rows, columns);
    for (int i = 0; i < rows * columns; ++i) {
      const auto at = [&](const Grid& of) {
        return of.data[i / columns * of.row_step + i % columns * of.step];
      };
      const float wanted = kTwins[kind](at(a), at(b));
      ASSERT_TRUE(at(out) == wanted || (std::isnan(at(out)) && std::isnan(wanted))) << round;
    }
  }
}

std::vector<const Kernels*> all_kernels() {
  std::vector<const Kernels*> all = supported_kernels();
  all.push_back(&sixteen_lane_kernels());
  return all;
}

INSTANTIATE_TEST_SUITE_P(All, EngineKernels, ::testing::ValuesIn(all_kernels()),
                         [](const auto& each) { return each.param->name; });

}  // namespace
}  // namespace edgert::engine
