// What every function of the C interface does: check its arguments, and let no exception out.
#pragma once

#include <cstdint>
#include <vector>

#include "base/text.h"
#include "edgert/c.h"
#include "edgert/error.h"
#include "edgert/settings.h"

namespace edgert::c {

// For the exception being handled.
const edgert_error* current_error() noexcept;

template <typename Call>
const edgert_error* guarded(const Call& call) noexcept {
  try {
    call();
    return nullptr;
  } catch (...) {
    return current_error();
  }
}

template <typename Thing>
Thing* required(Thing* pointer, const char* name) {
  if (pointer == nullptr) throw InvalidInput(concat(name, " is null"));
  return pointer;
}

// Stores what make() returns, or null if that throws.
template <typename Thing, typename Make>
const edgert_error* produce(Thing** result, const Make& make) noexcept {
  return guarded([&] {
    *required(result, "the place for the result") = nullptr;
    *result = make();
  });
}

template <typename Enum>
const char* c_name_of(Enum value) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): each name is a whole literal.
  return name_of(value).data();
}

void check_version(std::int32_t c_version);
std::vector<Setting> read_settings(const char* const* list);
Frame read_frame(const edgert_frame* given);

}  // namespace edgert::c
