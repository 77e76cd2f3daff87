#include <gtest/gtest.h>

#include <locale>

#include "guarded.h"

namespace edgert::testing {
namespace {

constexpr const char* kFull =
    "width=5 height=7 color=bgr resize=area fit=crop short_side=9 pad=1,2,3.5 border=edge "
    "scale=0.5 mean=1234.5 std=2 layout=nhwc dtype=int8 quant_scale=0.25 zero_point=-3";

TEST(Recipe, IgnoresTheProcessesLocale) {
  struct German : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3"; }
  };
  const std::locale before = std::locale::global(std::locale(std::locale::classic(), new German));
  EXPECT_EQ(Recipe::parse(kFull).text(), kFull);
  std::locale::global(before);
}

TEST(Recipe, DamagedTextIsRefusedOrRunsAndRoundTrips) {
  constexpr std::string_view kAlphabet("=,/ ()[]-+.e019\n\0\xff", 18);
  std::mt19937 random(3);
  const Frame frame = noise_frame(random, PixelFormat::kNv12, 40, 30);
  int accepted = 0;
  for (int turn = 0; turn < 3000; ++turn) {
    std::string text = kFull;
    for (int edit = 0; edit <= turn % 2; ++edit) {
      const std::size_t at = random() % text.size();
      const std::size_t removed = random() % 3;
      text.replace(at, removed, 1, kAlphabet[random() % kAlphabet.size()]);
    }
    try {
      const Recipe recipe = Recipe::parse(text);
      ASSERT_EQ(Recipe::parse(recipe.text()), recipe) << text;
      Preprocess{recipe}(frame);
      ++accepted;
    } catch (const InvalidInput& error) {
      ASSERT_GT(std::strlen(error.what()), 20U) << text;
    }
  }
  EXPECT_GT(accepted, 20);
}

}  // namespace
}  // namespace edgert::testing
