#include "backends/ort/telemetry.h"

#include <unistd.h>

#include <cstdlib>
#include <list>
#include <vector>

namespace edgert::ort {

// setenv() may free the array that another thread's getenv() is walking. So the variable goes into
// a copy, which takes the old array's place in one step, and neither is ever freed.
void disable_telemetry() {
  static char entry[] = "ORT_DISABLE_TELEMETRY=1";  // NOLINT(modernize-avoid-c-arrays)
  static auto& copies = *new std::list<std::vector<char*>>();
  if (std::getenv("ORT_DISABLE_TELEMETRY") != nullptr) return;
  std::vector<char*>& copy = copies.emplace_back();
  for (char** each = environ; each != nullptr && *each != nullptr; ++each) copy.push_back(*each);
  copy.insert(copy.end(), {entry, nullptr});
  __atomic_store_n(&environ, copy.data(), __ATOMIC_RELEASE);
}

}  // namespace edgert::ort
