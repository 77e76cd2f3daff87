// Several streams on shared threads.
#include <poll.h>

#include <atomic>
#include <deque>
#include <future>
#include <thread>

#include "edgert/log.h"
#include "tasks.h"

namespace edgert {
namespace {

StreamOptions on(const std::shared_ptr<Workers>& workers, Policy policy = Policy::kAll) {
  StreamOptions options;
  options.policy = policy;
  options.workers = workers;
  return options;
}

// Keeps one of the threads busy until it is opened, so that frames can be lined up.
class Blocker {
 public:
  explicit Blocker(const std::shared_ptr<Workers>& workers)
      : stream(std::make_shared<Function>([this](const Frame&) {
                 entered_.set_value();
                 opened_.get_future().wait();
                 return 0;
               }),
               on(workers)) {
    auto entered = entered_.get_future();
    stream.submit(owned_frame(0));
    entered.wait();
  }

  void open() { opened_.set_value(); }

 private:
  std::promise<void> entered_;
  std::promise<void> opened_;

 public:
  Stream stream;
};

class Batching : public Function {
 public:
  static constexpr int kRefused = 254;

  Batching()
      : Function([](const Frame& frame) {
          if (*frame.planes()[0].data == kRefused) throw InvalidInput("refused");
          return read_pixel(frame);
        }) {}
  int overlap() const override { return 2; }
  int max_batch() const override { return 3; }

  std::vector<std::any> process_batch(const std::vector<Frame>& frames,
                                      const std::vector<TaskContext*>& contexts) override {
    if (*frames[0].planes()[0].data == 255) return {};
    for (TaskContext* context : contexts) context->add_time(std::to_string(frames.size()), 0);
    return Task::process_batch(frames, contexts);
  }
};

TEST(Workers, StreamsTakeTurnsHoweverMuchOneHasWaiting) {
  const auto workers = std::make_shared<Workers>(1);
  std::vector<int> order;
  const auto task = std::make_shared<Function>([&](const Frame& frame) {
    order.push_back(*frame.planes()[0].data);
    return 0;
  });
  Blocker blocker(workers);
  std::deque<Stream> streams;
  for (const int frames : {4, 1, 2}) {
    Stream& stream = streams.emplace_back(task, on(workers));
    for (int i = 0; i < frames; ++i) stream.submit(owned_frame(streams.size()));
    stream.finish();
  }
  blocker.open();
  for (Stream& stream : streams) {
    while (stream.next()) continue;
  }
  EXPECT_EQ(order, (std::vector{1, 2, 3, 1, 3, 1, 1}));
}

TEST(Workers, AnAbsentReaderAndALostDeviceHoldNobodyElseUp) {
  const auto workers = std::make_shared<Workers>(1);
  const auto task = std::make_shared<Function>(read_pixel);
  StreamOptions cramped = on(workers);
  cramped.max_results = 1;
  Stream unread(task, cramped);
  Stream lost(std::make_shared<Function>([](const Frame&) -> int { throw DeviceError("gone"); }),
              on(workers));
  Stream healthy(task, on(workers));
  for (int i = 0; i < 4; ++i) unread.submit(owned_frame(1));
  lost.submit(owned_frame(1));
  for (int i = 0; i < 10; ++i) {
    healthy.submit(owned_frame(i));
    EXPECT_EQ(healthy.next()->outputs<int>(), i);
  }
  EXPECT_THROW(lost.next(), DeviceError);
  EXPECT_EQ(unread.stats().in_flight, 4);
}

TEST(Workers, ABatchTakesWhatWaitsForTheSameTask) {
  const auto workers = std::make_shared<Workers>(1, 8);
  const auto task = std::make_shared<Batching>();
  Blocker blocker(workers);
  Stream first(task, on(workers));
  Stream other(std::make_shared<Batching>(), on(workers));
  Stream second(task, on(workers));
  for (int i = 0; i < 3; ++i) first.submit(owned_frame(i));
  for (int i = 0; i < 2; ++i) second.submit(owned_frame(10 + i));
  for (int i = 0; i < 2; ++i) other.submit(owned_frame(255));
  blocker.open();
  for (int i = 0; i < 3; ++i) EXPECT_EQ(first.next()->outputs<int>(), i);
  for (int i = 0; i < 2; ++i) EXPECT_EQ(second.next()->outputs<int>(), 10 + i);
  for (int i = 0; i < 2; ++i) EXPECT_THROW(other.next()->outputs<int>(), Error);
  const StageStats in_threes = first.stats().stages[0];
  EXPECT_EQ(in_threes.stage, "3");
  EXPECT_EQ(in_threes.count, 2);
}

TEST(Workers, ABadFrameFailsNoOtherInItsBatch) {
  const auto workers = std::make_shared<Workers>(1, 3);
  Blocker blocker(workers);
  Stream stream(std::make_shared<Batching>(), on(workers));
  for (const int pixel : {1, Batching::kRefused, 3}) stream.submit(owned_frame(pixel));
  blocker.open();
  EXPECT_EQ(stream.next()->outputs<int>(), 1);
  EXPECT_THROW(stream.next()->outputs<int>(), InvalidInput);
  EXPECT_EQ(stream.next()->outputs<int>(), 3);
}

TEST(Workers, StreamsComeAndGoUnderContention) {
  const auto workers = std::make_shared<Workers>(3, 4);
  const auto trace = std::make_shared<Trace>(100);
  const auto shared = std::make_shared<Batching>();
  const auto camera = [&](Policy policy, bool stateful) {
    for (int turn = 0; turn < 30; ++turn) {
      std::atomic<int> held = 0;
      int last = -1;  // Unguarded: a task without overlap() gets one frame at a time.
      const auto own = std::make_shared<Function>([&](const Frame& frame) {
        EXPECT_LT(last, *frame.planes()[0].data);
        return last = *frame.planes()[0].data;
      });
      StreamOptions options = on(workers, policy);
      options.trace = trace;
      Stream stream(stateful ? own : std::shared_ptr<Function>(shared), options);
      for (int i = 0; i < turn; ++i, ++held) {
        stream.submit(owned_frame(i, [&] { --held; }));
        expect_accounted(stream.stats());
      }
      if (turn % 2 == 0) stream.finish();
      while (const auto result = turn % 2 == 0 ? stream.next() : stream.poll())
        EXPECT_EQ(result->outputs<int>(), result->index);
      stream.close();
      EXPECT_EQ(held, 0);
      EXPECT_EQ(stream.stats().in_flight, 0);
      EXPECT_LT(trace->to_json().size(), 100 * 400);
    }
  };
  std::vector<std::future<void>> cameras;
  for (const Policy policy : {Policy::kAll, Policy::kLatest}) {
    for (const bool stateful : {false, false, true})
      cameras.push_back(std::async(std::launch::async, camera, policy, stateful));
  }
  for (std::future<void>& each : cameras) each.get();
}

TEST(Stream, CloseCanGiveUpOnASlowFrame) {
  Blocker blocker(nullptr);
  EXPECT_FALSE(blocker.stream.close(0.01));
  blocker.open();
  EXPECT_TRUE(blocker.stream.close(600));
  EXPECT_EQ(blocker.stream.stats().dropped, 1);
}

TEST(Stream, ItsDescriptorIsReadableWheneverNextWouldNotWait) {
  Blocker blocker(nullptr);
  pollfd watched{blocker.stream.fileno(), POLLIN, 0};
  EXPECT_EQ(poll(&watched, 1, 0), 0);
  blocker.open();
  EXPECT_EQ(poll(&watched, 1, -1), 1);
  EXPECT_TRUE(blocker.stream.poll());
  EXPECT_EQ(poll(&watched, 1, 0), 0);
  blocker.stream.finish();
  EXPECT_EQ(poll(&watched, 1, 0), 1);
}

TEST(Stream, FailuresReachTheLogEverMoreRarely) {
  std::vector<std::string> messages;
  set_log_callback([&](LogLevel, std::string_view message) { messages.emplace_back(message); });
  StreamOptions options = on(nullptr);
  options.name = "rear";
  Stream stream(std::make_shared<Function>([](const Frame&) -> int { throw Error("no"); }),
                options);
  for (int i = 0; i < 30; ++i) {
    stream.submit(owned_frame(1));
    stream.next();
  }
  set_log_callback(nullptr);
  EXPECT_EQ(messages, (std::vector<std::string>{"rear: frame 0 failed (1 so far): no",
                                                "rear: frame 9 failed (10 so far): no"}));
}

}  // namespace
}  // namespace edgert
