// A planned frame allocates nothing.
#include <gtest/gtest.h>

#include "allocations.h"
#include "guarded.h"

namespace edgert::testing {
namespace {

TEST(Allocation, NoneOnceAFrameIsPlanned) {
  std::mt19937 random(1);
  const std::array frames{noise_frame(random, PixelFormat::kBgr, 320, 240),
                          noise_frame(random, PixelFormat::kNv12, 64, 48),
                          noise_frame(random, PixelFormat::kY10p, 200, 100)};
  for (const char* more :
       {"", "fit=letterbox dtype=float16 layout=nhwc", "resize=pillow-bicubic fit=crop"}) {
    const Preprocess pre(Recipe::parse(std::string("width=64 height=48 ") + more));
    const Tensor out(pre.dtype(), pre.shape());
    const auto run_all = [&] {
      for (const Frame& frame : frames) pre.run(frame, out);
    };
    EXPECT_GT(allocations_in(run_all), 0);
    EXPECT_EQ(allocations_in(run_all), 0) << more;
  }
}

TEST(Allocation, NoneWhileFollowingARegion) {
  std::mt19937 random(2);
  const Frame frame = noise_frame(random, PixelFormat::kI420, 320, 240);
  const Preprocess pre(Recipe::parse("width=64 height=64"));
  const Tensor out(pre.dtype(), pre.shape());
  for (const double angle : {0.0, 12.0}) {
    pre.run(frame, out, Region{100, 100, 90, 90, angle});
    const auto follow = [&] {
      for (int step = 0; step < 20; ++step) {
        pre.run(frame, out,
                Region{9.5 * step, 100, 20 + 11.3 * step, 20 + 11.3 * step, angle * (1 + step)});
      }
    };
    EXPECT_EQ(allocations_in(follow), 0) << angle;
  }
}

}  // namespace
}  // namespace edgert::testing
