// What a task can ask of its stream: overlap(), carry_over() and process_silence().
#include <algorithm>
#include <array>
#include <future>
#include <thread>

#include "stream/pacing.h"
#include "tasks.h"

namespace edgert {
namespace {

class Overlapping : public Function {
 public:
  using Function::Function;
  int overlap() const override { return 2; }
};

void wait_for_work(const Stream& stream, std::int64_t frames) {
  const auto has_all = [&](const StageStats& s) { return s.stage == "queue" && s.count == frames; };
  while (true) {
    const std::vector<StageStats> stages = stream.stats().stages;
    if (std::any_of(stages.begin(), stages.end(), has_all)) return;
    std::this_thread::yield();
  }
}

TEST(Overlap, ResultsKeepTheirOrderWhenALaterFrameEndsFirst) {
  for (const Policy policy : {Policy::kAll, Policy::kLatest}) {
    std::promise<void> open;
    StreamOptions options;
    options.policy = policy;
    options.max_waiting = 4;
    Stream stream(std::make_shared<Overlapping>([&](const Frame& frame) {
                    if (*frame.planes()[0].data == 0) open.get_future().wait();
                    return read_pixel(frame);
                  }),
                  options);
    for (int i = 0; i < 4; ++i) stream.submit(owned_frame(i));
    wait_for_work(stream, 1);
    EXPECT_FALSE(stream.poll());
    EXPECT_EQ(stream.stats().in_flight, 4);
    open.set_value();
    for (int i = 0; i < 4; ++i) EXPECT_EQ(stream.next()->outputs<int>(), i);
  }
}

TEST(Overlap, ALostDeviceComesAfterTheFrameBeforeIt) {
  std::promise<void> open;
  StreamOptions options;
  options.policy = Policy::kAll;
  Stream stream(std::make_shared<Overlapping>([&](const Frame& frame) {
                  if (*frame.planes()[0].data != 0) throw DeviceError("gone");
                  open.get_future().wait();
                  return read_pixel(frame);
                }),
                options);
  for (int i = 0; i < 4; ++i) stream.submit(owned_frame(i));
  wait_for_work(stream, 1);
  open.set_value();
  EXPECT_EQ(stream.next()->outputs<int>(), 0);
  EXPECT_THROW(stream.next(), DeviceError);
  const StreamStats s = stream.stats();
  EXPECT_EQ((std::array{s.processed, s.failed, s.dropped}), (std::array<std::int64_t, 3>{1, 1, 2}));
}

struct Paced {
  double frames_a_second;
  double mean_seconds;
};

// On a simulated clock: a 250 fps camera, and a device that takes `copy` seconds for which frames
// overlap and then `compute` seconds for which they queue. The first frame is ten times as slow.
Paced simulate(double copy, double compute) {
  struct Running {
    double start;
    double end;
    std::optional<double> gap;
  };
  streaming::Pacing pacing;
  std::vector<Running> running;
  double device_free = 10 * compute;
  double total = 0;
  int frames = 0;
  constexpr int kTicks = 50000;
  constexpr double kPeriod = 0.004;
  for (int tick = 0; tick < kTicks; ++tick) {
    const double now = tick * kPeriod;
    if (!running.empty() && running[0].end <= now) {
      pacing.finish(running[0].gap, running[0].end - running[0].start);
      total += running[0].end - running[0].start;
      ++frames;
      running.erase(running.begin());
    }
    if (running.empty() || (running.size() == 1 && pacing.allows_overlap(now))) {
      device_free = std::max(now + copy, device_free) + compute;
      running.push_back({now, device_free, pacing.start(now, !running.empty())});
    }
  }
  return {frames / (kTicks * kPeriod), total / frames};
}

TEST(Overlap, LiveFramesKeepTheDeviceBusyWithoutQueueingInIt) {
  for (const auto& [copy, compute] : {std::pair{0.0, 0.2}, {0.02, 0.18}, {0.05, 0.1}, {0.1, 0.1}}) {
    const Paced paced = simulate(copy, compute);
    EXPECT_GT(paced.frames_a_second, 0.9 / compute) << copy;
    EXPECT_LT(paced.mean_seconds, 1.15 * (copy + compute)) << copy;
  }
}

// A frame's value lists its own pixel, after those of the dropped frames. Multiples of 3 fail.
class Events : public Task {
 public:
  using List = std::vector<int>;

  std::any process(const Frame& frame, TaskContext& /*context*/) override {
    const int pixel = *frame.planes()[0].data;
    if (pixel % 3 == 0) throw Error("bad frame");
    return List{pixel};
  }

  void carry_over(const std::any& dropped, std::any& next) const override {
    const auto& earlier = std::any_cast<const List&>(dropped);
    auto& list = std::any_cast<List&>(next);
    list.insert(list.begin(), earlier.begin(), earlier.end());
  }
};

TEST(CarryOver, NoEventIsLostOrRepeatedHoweverRarelyResultsAreRead) {
  const std::vector<int> pixels{1, 2, 3, 6, 9, 4, 0, 5, 7, 8, 3, 3, 3, 3, 10};
  for (int max_results = 1; max_results <= 4; ++max_results) {
    for (std::size_t read_every = 1; read_every <= pixels.size(); ++read_every) {
      StreamOptions options;
      options.max_results = max_results;
      Stream stream(std::make_shared<Events>(), options);
      Events::List seen;
      const auto note = [&](const std::optional<Result>& result) {
        if (result->error) return;
        for (const int event : result->outputs<Events::List>()) seen.push_back(event);
      };
      for (std::size_t i = 1; i <= pixels.size(); ++i) {
        stream.submit(owned_frame(pixels[i - 1]));
        wait_for_work(stream, static_cast<std::int64_t>(i));
        if (i % read_every == 0) note(stream.poll());
        expect_accounted(stream.stats());
      }
      while (const auto result = stream.poll()) note(result);
      EXPECT_EQ(seen, (Events::List{1, 2, 4, 5, 7, 8, 10})) << max_results << ' ' << read_every;
    }
  }
}

class Listening : public Function {
 public:
  Listening() : Function(read_pixel) {}
  std::optional<double> silence_limit() const override { return 0.01; }
  std::any process_silence(double timestamp) override { return timestamp; }
};

TEST(Silence, ItsResultsFollowTheFramesClockAndAreInNoCount) {
  for (const Policy policy : {Policy::kAll, Policy::kLatest}) {
    StreamOptions options;
    options.policy = policy;
    Stream stream(std::make_shared<Listening>(), options);
    stream.submit(owned_frame(7));
    const double stamped = stream.next()->timestamp;
    stream.watch_silence();
    const Result silent = stream.next().value();
    EXPECT_TRUE(silent.silent);
    EXPECT_EQ(silent.index, 1);
    EXPECT_GT(silent.outputs<double>(), stamped + 0.009);
    stream.close();
    const StreamStats s = stream.stats();
    EXPECT_EQ((std::array{s.submitted, s.processed, s.dropped, s.in_flight}),
              (std::array<std::int64_t, 4>{1, 1, 0, 0}));
  }
}

}  // namespace
}  // namespace edgert
