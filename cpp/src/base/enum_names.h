// Defines name_of() and from_name() for an enum, beside the code that the enum belongs to.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <string_view>

#include "edgert/names.h"

namespace edgert {

using NameList = std::initializer_list<std::string_view>;

std::string_view name_at(std::string_view what, NameList names, std::size_t index);
std::size_t index_of_name(std::string_view what, NameList names, std::string_view name);

}  // namespace edgert

// `what` is the word for the enum in messages. The names are in the order of its values.
#define EDGERT_ENUM_NAMES(Enum, what, ...)                                \
  template <>                                                             \
  EDGERT_API std::string_view name_of<Enum>(Enum value) {                 \
    return name_at(what, {__VA_ARGS__}, static_cast<std::size_t>(value)); \
  }                                                                       \
  template <>                                                             \
  EDGERT_API Enum from_name<Enum>(std::string_view name) {                \
    return static_cast<Enum>(index_of_name(what, {__VA_ARGS__}, name));   \
  }
