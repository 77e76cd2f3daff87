#pragma once

#include <string_view>

#include "edgert/api.h"

namespace edgert {

// Each public enum has one spelling, shared by recipes, Python and the command line.
template <typename Enum>
EDGERT_API std::string_view name_of(Enum value);

// Throws InvalidInput, listing the valid names: from_name<PixelFormat>("nv12").
template <typename Enum>
EDGERT_API Enum from_name(std::string_view name);

}  // namespace edgert
