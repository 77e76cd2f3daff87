// A model's check of itself: a few small pictures, with what the original model made of them.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "edgert/agreement.h"
#include "edgert/api.h"
#include "edgert/fields.h"
#include "edgert/frame.h"
#include "edgert/manifest.h"
#include "edgert/model.h"

namespace edgert {

struct EDGERT_API SelfTestReport {
  int pictures = 0;  // Each is one run.
  std::string device;
  Agreement answers;  // With the original's. All zero for a model that has no head.
  // How far the outputs are from the original's where the pictures move them most, as a share of
  // that movement. Unset for a detector that sorts its rows, since noise changes their order.
  std::optional<double> error;
  std::vector<std::string> faults;

  bool passed() const { return faults.empty(); }
};

// Chooses up to four of `candidates`, and gives the text for Manifest::self_test. It runs `model`
// once for each candidate, and a few times for each choice. Throws InvalidInput if the model has
// several inputs, or finds nothing in the pictures.
EDGERT_API std::string record_self_test(const Model& model, const std::vector<Frame>& candidates);

// A frame shrunk as record_self_test() would, for a caller that gathers many.
EDGERT_API Frame self_test_picture(const Frame& frame);

// Those that travel with a model; none without a self-test. Throws ModelError if it is damaged.
EDGERT_API std::vector<Frame> self_test_pictures(const Manifest& manifest);

// As a Model does when it opens, but wrong answers are reported and not thrown: open the model
// without ModelOptions::self_test. Throws InvalidInput if it carries none.
EDGERT_API SelfTestReport run_self_test(const Model& model);

EDGERT_API void add_fields(Fields& fields, const SelfTestReport& report);
// For a person, in a few lines.
EDGERT_API std::string to_string(const SelfTestReport& report);

}  // namespace edgert
