#pragma once

#include <string_view>

#include "edgert/api.h"

namespace edgert {

// The library's release, such as "0.1.0".
EDGERT_API std::string_view version();

}  // namespace edgert
