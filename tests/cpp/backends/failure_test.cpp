// Fails each vendor call of a session's life in turn.
#include "rig.h"

namespace edgert::testing {
namespace {

class Failure : public Rig {
 protected:
  // Does each step whatever became of the one before. A step that failed has no outputs.
  static std::vector<NamedTensors> live() {
    std::vector<NamedTensors> results(4);
    const auto attempt = [](const auto& step) {
      try {
        step();
      } catch (const Error& error) {
        EXPECT_STRNE(error.what(), "");
      }
    };
    attempt([&] {
      const Session session = open();
      attempt([&] { results[0] = session.run(inputs_for(session, 1)); });
      attempt([&] { results[1] = open_model(session)(frame_for(1)); });
      attempt([&] {
        Request first = session.request();
        Request second = session.request();
        first.start(inputs_for(session, 2));
        second.start(inputs_for(session, 3));
        attempt([&] { results[2] = second.wait(); });
        results[3] = first.wait();
      });
    });
    return results;
  }
};

TEST_P(Failure, AtAnyCallGivesAnErrorOrTheRightResultAndLeaksNothing) {
  const std::vector<NamedTensors> expected = live();
  for (const NamedTensors& outputs : expected) ASSERT_FALSE(outputs.empty());
  shutdown_devices();
  int refusals = 0;
  for (int call = 1; call == 1 || command("count", "injected") != "0"; ++call) {
    SCOPED_TRACE("with a failure at call " + std::to_string(call));
    command("reset", GetParam().settings + " fail_at=" + std::to_string(call));
    const std::vector<NamedTensors> results = live();
    for (std::size_t i = 0; i < results.size(); ++i) {
      refusals += static_cast<int>(results[i].empty());
      ASSERT_TRUE(results[i].empty() || difference(results[i], expected[i]) == 0) << "step " << i;
    }
    ASSERT_EQ(command("report"), "");
    shutdown_devices();
    ASSERT_EQ(command("report"), "");
  }
  EXPECT_GT(refusals, 10);
}

INSTANTIATE_TEST_SUITE_P(, Failure, ::testing::ValuesIn(stand_in_benches()),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace edgert::testing
