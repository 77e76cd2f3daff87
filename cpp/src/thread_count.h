#pragma once

#include <string_view>

#include "edgert/error.h"
#include "text.h"

namespace edgert {

// `name` begins the message, as in "session: threads".
inline void check_thread_count(std::string_view name, int threads) {
  constexpr int kMostThreads = 256;
  if (threads < 1 || threads > kMostThreads)
    throw InvalidInput(concat(name, " is ", threads, ", but it must be 1 to ", kMostThreads));
}

}  // namespace edgert
