#pragma once

#include <cstddef>
#include <initializer_list>
#include <string_view>

#include "edgert/api.h"

namespace edgert {

// Each public enum has one spelling, shared by recipes, Python and the command line.
template <typename Enum>
EDGERT_API std::string_view name_of(Enum value);

// Throws InvalidInput, listing the valid names: from_name<PixelFormat>("nv12").
template <typename Enum>
EDGERT_API Enum from_name(std::string_view name);

namespace detail {

using NameList = std::initializer_list<std::string_view>;

EDGERT_API std::string_view name_at(std::string_view what, NameList names, std::size_t index);
EDGERT_API std::size_t index_of_name(std::string_view what, NameList names, std::string_view name);

}  // namespace detail
}  // namespace edgert

// Declares both functions, in namespace edgert and right after the enum.
#define EDGERT_NAMED_ENUM(Enum)                          \
  template <>                                            \
  EDGERT_API std::string_view name_of<Enum>(Enum value); \
  template <>                                            \
  EDGERT_API Enum from_name<Enum>(std::string_view name)

// Defines them, in namespace edgert and beside the code that the enum belongs to.
// `what` is the word for the enum in messages. The names are in the order of its values.
#define EDGERT_ENUM_NAMES(Enum, what, ...)                                        \
  template <>                                                                     \
  EDGERT_API std::string_view name_of<Enum>(Enum value) {                         \
    return detail::name_at(what, {__VA_ARGS__}, static_cast<std::size_t>(value)); \
  }                                                                               \
  template <>                                                                     \
  EDGERT_API Enum from_name<Enum>(std::string_view name) {                        \
    return static_cast<Enum>(detail::index_of_name(what, {__VA_ARGS__}, name));   \
  }
