// What every backend promises, for any model that takes an image.
#include <cstring>
#include <future>

#include "rig.h"

namespace edgert::testing {
namespace {

using Contract = Rig;

template <typename Work>
auto on_another_thread(const Work& work) {
  return std::async(std::launch::async, work).get();
}

TEST_P(Contract, OutputsAreAsDescribedAndFollowTheInput) {
  const Session session = open();
  const NamedTensors inputs = inputs_for(session, 1);
  const NamedTensors outputs = session.run(inputs);
  ASSERT_EQ(outputs.size(), session.outputs().size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const TensorInfo& info = session.outputs()[i];
    EXPECT_EQ(outputs[i].name, info.name);
    EXPECT_EQ(outputs[i].tensor.dtype(), info.dtype);
    EXPECT_TRUE(!info.is_static() || outputs[i].tensor.shape() == info.shape);
  }
  EXPECT_GT(difference(outputs, session.run(inputs_for(session, 2))), 0);
  EXPECT_EQ(difference(outputs, session.run(inputs)), 0);
  if (GetParam().name == "Hardware") return;
  EXPECT_EQ(difference({{"echo", outputs[0].tensor}}, {{"echo", inputs[0].tensor}}), 0);
}

TEST_P(Contract, ResultsFromManyThreadsAreRightAndOutliveTheSession) {
  std::vector<NamedTensors> expected;
  std::vector<std::future<NamedTensors>> runs(15);
  {
    const Session session = open();
    for (int i = 0; i < 15; ++i) {
      expected.push_back(session.run(inputs_for(session, i)));
      for (NamedTensor& output : expected.back()) output.tensor = output.tensor.copy();
    }
    for (int i = 0; i < 15; ++i)
      runs[i] =
          std::async(std::launch::async, [&, i] { return session.run(inputs_for(session, i)); });
    for (const auto& run : runs) run.wait();
  }
  EXPECT_EQ(command("report"), "");
  for (int i = 0; i < 15; ++i) EXPECT_EQ(difference(runs[i].get(), expected[i]), 0);
}

TEST_P(Contract, MoreRequestsThanTheDeviceQueuesEndInAnyOrder) {
  const Session session = open();
  std::vector<Request> requests;
  for (int i = 0; i < 7; ++i) {
    Request& request = requests.emplace_back(session.request());
    for (const auto& [name, tensor] : inputs_for(session, i))
      std::memcpy(request.input(name, tensor.shape()).data(), tensor.data(), tensor.bytes());
    request.start();
  }
  for (const int i : {6, 0, 3, 5, 1, 2, 4})
    EXPECT_EQ(difference(requests[i].wait(), session.run(inputs_for(session, i))), 0);
}

TEST_P(Contract, ARequestsBufferSurvivesARunOnOtherInputs) {
  const Session session = open();
  Request request = session.request();
  for (const auto& [name, tensor] : inputs_for(session, 1))
    std::memcpy(request.input(name, tensor.shape()).data(), tensor.data(), tensor.bytes());
  request.start(inputs_for(session, 2));
  EXPECT_EQ(difference(request.wait(), session.run(inputs_for(session, 2))), 0);
  request.start();
  EXPECT_EQ(difference(request.wait(), session.run(inputs_for(session, 1))), 0);
}

TEST_P(Contract, ARequestMayBeDroppedWhileItRuns) {
  const Session session = open();
  const NamedTensors expected = session.run(inputs_for(session, 1));
  session.request().start(inputs_for(session, 2));
  EXPECT_EQ(difference(session.run(inputs_for(session, 1)), expected), 0);
}

TEST_P(Contract, AnyThreadMayOpenRunOrCloseAndABufferOutlivesThemAll) {
  std::optional<Session> session = on_another_thread([] { return open(); });
  const NamedTensors inputs = inputs_for(*session, 1);
  std::optional<Request> request = on_another_thread([&] { return session->request(); });
  Tensor buffer = request->input(inputs[0].name, inputs[0].tensor.shape());
  on_another_thread([&] { request->start(inputs); });
  const NamedTensors outputs = on_another_thread([&] { return request->wait(); });
  EXPECT_EQ(difference(outputs, session->run(inputs)), 0);
  on_another_thread([&] { session.reset(); });
  on_another_thread([&] { request.reset(); });
  std::memset(buffer.data(), 1, buffer.bytes());
  on_another_thread([&] { buffer = {}; });
}

TEST_P(Contract, BadInputIsRefusedAndTheSessionGoesOn) {
  const Session session = open();
  const NamedTensors good = inputs_for(session, 1);
  const NamedTensors expected = session.run(good);
  const Tensor& first = good[0].tensor;
  for (const Tensor& wrong : {Tensor(DType::kBool, first.shape()), Tensor(first.dtype(), {5})}) {
    NamedTensors bad = good;
    bad[0].tensor = wrong;
    EXPECT_THROW(session.run(bad), InvalidInput);
  }
  EXPECT_THROW(session.run({}), InvalidInput);
  EXPECT_THROW(session.request().wait(), InvalidInput);
  EXPECT_EQ(difference(session.run(good), expected), 0);
}

TEST_P(Contract, TwoSessionsShareTheDeviceAndItOpensAgainAfterThem) {
  NamedTensors expected;
  {
    const Session kept = open();
    expected = open().run(inputs_for(kept, 1));
    EXPECT_EQ(difference(kept.run(inputs_for(kept, 1)), expected), 0);
  }
  const Session again = open();
  EXPECT_EQ(difference(again.run(inputs_for(again, 1)), expected), 0);
}

TEST_P(Contract, AModelGivesWhatItsRecipeAndSessionGive) {
  const Session session = open();
  const Model model = open_model(session);
  for (const auto& region : {std::optional<Region>(), std::optional(Region{20, 10, 25, 25, 30})}) {
    const Tensor tensor = model.preprocess()(frame_for(1), region);
    const NamedTensors expected = session.run({{model.input().name, tensor}});
    // A value that lies between two of the NPU's levels may round either way.
    EXPECT_LT(difference(model(frame_for(1), region), expected),
              difference(model(frame_for(2), region), expected) / 20);
  }
}

TEST_P(Contract, AStreamGivesEveryFramesResultInOrder) {
  const auto model = std::make_shared<Model>(open_model(open()));
  StreamOptions lossless;
  lossless.policy = Policy::kAll;
  Stream stream(model, lossless);
  auto camera = std::async(std::launch::async, [&] {
    for (int i = 0; i < 20; ++i) stream.submit(frame_for(i));
  });
  for (int i = 0; i < 20; ++i)
    EXPECT_EQ(difference(stream.next().value().outputs<NamedTensors>(), (*model)(frame_for(i))), 0);
  camera.get();
}

INSTANTIATE_TEST_SUITE_P(, Contract, ::testing::ValuesIn(all_benches()),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace edgert::testing
