#pragma once

#include <stdexcept>
#include <string>

namespace edgert::engine {

// The engine will not run a model. It never leaves the engine: see Opened::refusal.
class Refusal : public std::runtime_error {
 public:
  enum class Cause {
    kModel,
    kShape,  // Another shape of input might do.
  };

  explicit Refusal(const std::string& why, Cause of = Cause::kModel)
      : std::runtime_error(why), cause(of) {}

  Cause cause;
};

[[noreturn]] void refuse(const std::string& why);
// Each refuses unless `holds`.
void require(bool holds, const char* why);
void require_shape(bool holds, const char* why);

}  // namespace edgert::engine
