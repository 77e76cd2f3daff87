#include "edgert/frame.h"

#include <gtest/gtest.h>

#include "edgert/error.h"

namespace edgert {
namespace {

// Python packs a padded array first, and never stacks a single plane.
TEST(StackedFrame, TakesPaddingOnlyWherePlanesAreOfOneWidth) {
  const std::array<std::uint8_t, 48> bytes{};
  const Plane padded{bytes.data(), 8};
  const Frame frame = Frame::from_stacked(PixelFormat::kNv12, padded, {4, 6});
  EXPECT_EQ(frame.height(), 4);
  EXPECT_EQ(frame.planes()[1].data, &bytes[32]);
  EXPECT_EQ(frame.planes()[1].stride, 8);
  EXPECT_THROW(Frame::from_stacked(PixelFormat::kI420, padded, {4, 6}), InvalidInput);
  EXPECT_THROW(Frame::from_stacked(PixelFormat::kGray, padded, {4, 6}), InvalidInput);
}

}  // namespace
}  // namespace edgert
