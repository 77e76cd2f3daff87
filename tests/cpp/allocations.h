// Counts the allocations of a program that links allocations.cpp.
#pragma once

namespace edgert::testing {

int allocations_so_far();

template <typename Work>
int allocations_in(const Work& work) {
  const int before = allocations_so_far();
  work();
  return allocations_so_far() - before;
}

}  // namespace edgert::testing
