#include <gtest/gtest.h>

#include <atomic>
#include <future>
#include <thread>

#include "tasks.h"

namespace edgert {
namespace {

class Policies : public ::testing::TestWithParam<Policy> {
 protected:
  static StreamOptions options() {
    StreamOptions made;
    made.policy = GetParam();
    return made;
  }
};

TEST_P(Policies, EveryFrameIsCountedAndReleasedOnceUnderContention) {
  constexpr int kEach = 500;
  std::atomic<int> released = 0;
  Stream stream(std::make_shared<Function>([](const Frame& frame) {
                  // The worker must survive anything that is thrown.
                  // NOLINTNEXTLINE(bugprone-std-exception-baseclass)
                  if (*frame.planes()[0].data % 7 == 0) throw 7;
                  return read_pixel(frame);
                }),
                options());
  // The callback enters the stream, so it would deadlock if it ran under the stream's lock.
  const auto on_release = [&] {
    expect_accounted(stream.stats());
    ++released;
  };
  const auto submit = [&] {
    for (int i = 0; i < kEach; ++i) stream.submit(owned_frame(i, on_release));
  };
  std::thread feeder([&] {
    std::thread second(submit);
    submit();
    second.join();
    stream.finish();
  });
  std::int64_t accounted = 0;
  while (const auto result = stream.next()) {
    accounted += result->dropped + 1;
    EXPECT_EQ(result->index, accounted - 1);
  }
  feeder.join();
  stream.close();
  const StreamStats stats = stream.stats();
  EXPECT_EQ(accounted, 2 * kEach);
  EXPECT_EQ(released, 2 * kEach);
  EXPECT_EQ(stats.processed + stats.failed + stats.dropped, 2 * kEach);
  if (GetParam() == Policy::kAll) {
    EXPECT_EQ(stats.failed, 2 * 72);
  }
}

TEST_P(Policies, ClosingAtAnyMomentReleasesEverything) {
  for (int turn = 0; turn < 100; ++turn) {
    std::atomic<int> held = 0;
    Stream stream(std::make_shared<Function>(read_pixel), options());
    std::thread feeder([&] {
      const auto submit_for_ever = [&] {
        while (++held > 0) stream.submit(owned_frame(1, [&] { --held; }));
      };
      EXPECT_THROW(submit_for_ever(), Error);
    });
    std::thread reader([&] {
      while (stream.next()) expect_accounted(stream.stats());
    });
    while (stream.stats().submitted < turn) std::this_thread::yield();
    std::thread closer([&] { stream.close(); });
    stream.close();
    for (std::thread* each : {&feeder, &reader, &closer}) each->join();
    EXPECT_EQ(held, 0);
    EXPECT_EQ(stream.stats().in_flight, 0);
    EXPECT_TRUE(stream.done());
  }
}

INSTANTIATE_TEST_SUITE_P(Stream, Policies, ::testing::Values(Policy::kLatest, Policy::kAll));

TEST(Stream, ALostDeviceEndsIt) {
  Stream stream(
      std::make_shared<Function>([](const Frame&) -> std::any { throw DeviceError("gone"); }));
  stream.submit(owned_frame(1));
  EXPECT_THROW(stream.next(), DeviceError);
  EXPECT_THROW(stream.submit(owned_frame(1)), DeviceError);
  EXPECT_TRUE(stream.done());
  EXPECT_EQ(stream.stats().failed, 1);
}

TEST(Stream, ATaskMayDestroyIt) {
  std::promise<void> submitted;
  const auto released = std::make_shared<std::promise<void>>();
  std::optional<Stream> stream;
  stream.emplace(std::make_shared<Function>([&](const Frame&) {
    submitted.get_future().wait();
    stream.reset();
    return 0;
  }));
  auto finished = released->get_future();
  stream->submit(owned_frame(1, [released] { released->set_value(); }));
  submitted.set_value();
  finished.wait();
  EXPECT_FALSE(stream);
}

}  // namespace
}  // namespace edgert
