// A picture in an NPU's layout against the dense int8 tensor, on every instruction set.
#include <gtest/gtest.h>

#include "guarded.h"
#include "preprocess/runner.h"

namespace edgert::testing {
namespace {

void expect_same_levels(Isa isa, const std::string& color, int width, int pixel_stride) {
  std::mt19937 random(width);
  const Frame frame = noise_frame(random, PixelFormat::kRgb, width, 2);
  // Every value is a whole level, and both ends saturate.
  const Recipe recipe =
      Recipe::parse("height=2 scale=2 mean=255 dtype=int8 layout=nhwc color=" + color +
                    " width=" + std::to_string(width));
  const Tensor dense = Preprocess(recipe, {1, isa})(frame);
  const int channels = recipe.channels();
  std::vector<std::uint8_t> expected(2 * width * pixel_stride);
  for (std::size_t i = 0; i < dense.size(); ++i)
    expected[i / channels * pixel_stride + i % channels] =
        static_cast<std::uint8_t*>(dense.data())[i];
  const auto buffer = guarded(expected.size());
  const preprocess::NpuLayout layout{preprocess::Word::kInt8, 1, width * pixel_stride,
                                     pixel_stride};
  preprocess::Runner(recipe, {1, isa}, layout).run(frame, std::nullopt, buffer.get());
  for (std::size_t i = 0; i < expected.size(); ++i) {
    ASSERT_NEAR(static_cast<std::int8_t>(buffer.get()[i]), static_cast<std::int8_t>(expected[i]),
                channels == 1 ? 1 : 0)
        << name_of(isa) << " " << recipe.text() << " stride " << pixel_stride << " byte " << i;
  }
}

TEST(NpuLayout, HoldsTheDenseTensorsLevelsAndZerosBetween) {
  for (const Isa isa : supported_isas()) {
    for (const int width : {1, 7, 8, 9, 17, 41}) {
      for (const int pixel_stride : {4, 16}) {
        expect_same_levels(isa, "bgr", width, pixel_stride);
        expect_same_levels(isa, "gray", width, pixel_stride);
      }
    }
  }
}

}  // namespace
}  // namespace edgert::testing
