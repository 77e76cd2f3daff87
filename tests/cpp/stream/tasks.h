// Tasks and frames for the stream tests.
#pragma once

#include <gtest/gtest.h>

#include "edgert/error.h"
#include "edgert/stream.h"

namespace edgert {

class Function : public Task {
 public:
  explicit Function(std::function<std::any(const Frame&)> body) : body_(std::move(body)) {}
  std::any process(const Frame& frame, TaskContext& /*context*/) override { return body_(frame); }

 private:
  std::function<std::any(const Frame&)> body_;
};

// One pixel of `value`, which calls `released` as a camera's driver would want.
inline Frame owned_frame(std::uint8_t value, const std::function<void()>& released = [] {}) {
  auto* pixel = new std::uint8_t(value);
  FrameOptions options;
  options.owner = std::shared_ptr<const void>(pixel, [=](const std::uint8_t* held) {
    delete held;
    released();
  });
  return Frame::from_buffer(pixel, 1, PixelFormat::kGray, 1, 1, {}, options);
}

inline std::any read_pixel(const Frame& frame) { return int{*frame.planes()[0].data}; }

inline void expect_accounted(const StreamStats& s) {
  EXPECT_EQ(s.submitted, s.processed + s.dropped + s.failed + s.in_flight);
}

}  // namespace edgert
