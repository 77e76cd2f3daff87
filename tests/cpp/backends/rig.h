// The devices that the contract is tested on.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "edgert/edgert.h"

namespace edgert::testing {

struct Bench {
  std::string name;
  std::string model;
  std::string library{};   // A stand-in, within their folder. Empty for a real one.
  std::string settings{};  // The stand-in's.
  bool blocking = false;
};

inline std::ostream& operator<<(std::ostream& out, const Bench& bench) { return out << bench.name; }

// ONNX Runtime and every stand-in or, if EDGERT_TEST_MODEL is set, that model on its real device.
std::vector<Bench> all_benches();
std::vector<Bench> stand_in_benches();

// Fails the test if a stand-in has seen a broken rule, or if anything is left open at its end.
class Rig : public ::testing::TestWithParam<Bench> {
 protected:
  static void TearDownTestSuite() { shutdown_devices(); }
  void SetUp() override;
  void TearDown() override;

  static std::string command(const char* verb, const std::string& rest = "");
  static SessionOptions options();
  static Session open();
  static Model open_model(const Session& session);
  // Free dimensions are 1, or else those of the test models.
  static Shape shape_for(const TensorInfo& input);
  // Different for each seed, and on the grid of the test models' quantization.
  static NamedTensors inputs_for(const Session& session, int seed);
  static Frame frame_for(int seed);
};

// The largest difference of any value. Infinite if a name or a shape differs.
double difference(const NamedTensors& a, const NamedTensors& b);

}  // namespace edgert::testing
