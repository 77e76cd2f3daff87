#include "backends/engine/engine.h"

namespace edgert::engine {

Opened open(const std::filesystem::path& /*path*/, Take /*take*/, Fallback /*fallback*/) {
  return {nullptr, "this build has no kernels"};
}

}  // namespace edgert::engine
