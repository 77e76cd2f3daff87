#include "edgert/version.h"

namespace edgert {

std::string_view version() { return EDGERT_VERSION; }

}  // namespace edgert
