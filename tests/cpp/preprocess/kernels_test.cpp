// Every instruction set against the scalar twin. The Python tests hold both to OpenCV and Pillow.
#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>

#include "guarded.h"

namespace edgert::testing {
namespace {

constexpr int kFormats = static_cast<int>(PixelFormat::kUyvy) + 1;
constexpr int kFilters = static_cast<int>(Resize::kPillowBicubic) + 1;

Tensor run_guarded(const Recipe& recipe, Isa isa, const Frame& frame,
                   const std::optional<Region>& region) {
  const Preprocess pre(recipe, {1, isa});
  const auto memory = guarded(Tensor(pre.dtype(), pre.shape()).bytes(), frame.width() % 4 == 0);
  const Tensor out(pre.dtype(), pre.shape(), memory.get(), memory);
  std::memset(out.data(), isa == Isa::kScalar ? 0x11 : 0x77, out.bytes());  // Unwritten shows.
  pre.run(frame, out, region);
  return out.to_float32();
}

class Kernels : public ::testing::TestWithParam<int> {
 protected:
  int below(int limit) { return static_cast<int>(random_() % limit); }
  double between(double low, double high) { return low + (high - low) * below(10000) / 10000; }
  // Tiny sides, sides about a block, and ordinary ones.
  int side() { return 1 + below(below(3) == 0 ? 18 : 90); }

  Frame frame(int width, int height, int rotation = 0) {
    FrameOptions options;
    options.matrix = static_cast<ColorMatrix>(below(3));
    if (below(4) == 0) options.range = static_cast<ColorRange>(below(2));
    options.rotation = rotation;
    return noise_frame(random_, static_cast<PixelFormat>(GetParam()), width, height, options);
  }

  Recipe recipe(int width, int height, int filter) {
    constexpr std::array kTypes{DType::kFloat32, DType::kFloat32, DType::kFloat16,
                                DType::kUint8,   DType::kUint8,   DType::kInt8};
    Recipe made;
    made.width = width;
    made.height = height;
    made.resize = static_cast<Resize>(filter);
    made.color = static_cast<Color>(below(3));
    made.border = static_cast<Border>(below(2));
    made.layout = static_cast<Layout>(below(2));
    made.dtype = kTypes.at(below(kTypes.size()));
    made.pad = {114};
    if (made.dtype == DType::kInt8) made.zero_point = -128;
    return made;
  }

  // Values are levels. They may differ by the weights' precision and, where they are rounded to
  // whole levels, a few may then round the other way.
  static void expect_twins_agree(const Recipe& recipe, const Frame& frame,
                                 const std::optional<Region>& region = {}) {
    const Tensor expected = run_guarded(recipe, Isa::kScalar, frame, region);
    const bool rounded = recipe.dtype != DType::kFloat32 ||
                         recipe.resize >= Resize::kPillowBilinear ||
                         (recipe.resize == Resize::kArea && region && region->angle != 0);
    for (const Isa isa : supported_isas()) {
      if (isa == Isa::kScalar) continue;
      const Tensor got = run_guarded(recipe, isa, frame, region);
      const float* a = got.floats();
      const float* b = expected.floats();
      double worst = 0;
      double total = 0;
      for (std::size_t i = 0, size = got.size(); i < size; ++i) {
        const double error = std::abs(a[i] - b[i]);
        worst = error <= worst ? worst : error;
        total += error;
      }
      const bool agree = worst <= (rounded ? 1.01 : 0.1) &&
                         (got.size() < 500 || total / static_cast<double>(got.size()) < 0.3);
      EXPECT_TRUE(agree) << name_of(isa) << " is up to " << worst << " off, " << total
                         << " in all: " << frame.width() << "x" << frame.height() << " rotation "
                         << frame.rotation() << (region ? " region " : " ") << recipe.text();
    }
  }

  std::mt19937 random_{static_cast<unsigned>(GetParam())};
};

TEST(Isa, ThisBuildHasKernelsToCompare) {
  if (supported_isas().size() < 2 && std::getenv("CI") == nullptr) GTEST_SKIP() << "no SIMD here";
  EXPECT_EQ(supported_isas().size(), 2U);
}

TEST_P(Kernels, WholeFrames) {
  for (int turn = 0; turn < 30 * kFilters; ++turn) {
    const int width = side() * (below(4) == 0 ? 5 : 1);
    const int height = side();
    const int out_width = side();
    Recipe how = recipe(out_width, side(), turn % kFilters);
    how.fit = static_cast<Fit>(below(3));
    expect_twins_agree(how, frame(width, height, below(2) * 90 * below(4)));
  }
}

TEST_P(Kernels, EveryWidthKeptOrHalved) {
  for (int width = 1; width < 100; ++width) {
    const Recipe how = recipe(width, 3, below(3));
    expect_twins_agree(how, frame(width, 3));
    expect_twins_agree(how, frame(2 * width, 6));
  }
}

TEST_P(Kernels, VeryLongFilters) {
  for (const int filter : {2, 4, 5}) {
    expect_twins_agree(recipe(9, 2, filter), frame(3000, 3));
    expect_twins_agree(recipe(33, 2, filter), frame(70, 400));
  }
}

TEST_P(Kernels, RegionsInAndOutOfTheFrame) {
  for (int turn = 0; turn < 25 * kFilters; ++turn) {
    const int width = side();
    const int height = side();
    const Frame source = frame(width, height, 90 * below(4));
    const Region region{between(-0.2, 1.2) * source.width(), between(-0.2, 1.2) * source.height(),
                        between(0.05, 2) * source.width(),   between(0.05, 2) * source.height(),
                        below(2) * between(-180, 180),       below(2) == 0};
    const int out_width = side();
    expect_twins_agree(recipe(out_width, side(), turn % kFilters), source, region);
  }
}

INSTANTIATE_TEST_SUITE_P(Formats, Kernels, ::testing::Range(0, kFormats), [](const auto& test) {
  return std::string(name_of(static_cast<PixelFormat>(test.param)));
});

TEST(KnownValues, FlatOddI420InAnExactBuffer) {
  const auto buffer = guarded(867);
  std::memset(buffer.get(), 120, 561);
  std::memset(buffer.get() + 561, 90, 153);
  std::memset(buffer.get() + 714, 170, 153);
  EXPECT_THROW(Frame::from_buffer(buffer.get(), 866, PixelFormat::kI420, 33, 17), InvalidInput);
  const Frame frame = Frame::from_buffer(buffer.get(), 867, PixelFormat::kI420, 33, 17);
  for (const Isa isa : supported_isas()) {
    const Tensor rgb = run_guarded(Recipe::parse("width=40 height=9 layout=nhwc"), isa, frame, {});
    for (std::size_t i = 0; i < rgb.size(); ++i) {
      ASSERT_NEAR(rgb.floats()[i], (std::array{188, 102, 44}).at(i % 3), 1);
    }
  }
}

}  // namespace
}  // namespace edgert::testing
