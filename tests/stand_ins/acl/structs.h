// AscendCL's structs, declared apart from edgert's own.
#pragma once

#include <cstddef>
#include <cstdint>

struct aclmdlIODims {
  char name[128];
  std::size_t dimCount;
  std::int64_t dims[128];
};

struct aclmdlBatch {
  std::size_t batchCount;
  std::uint64_t batch[128];
};

struct aclmdlHW {
  std::size_t hwCount;
  std::uint64_t hw[128][2];
};

struct aclmdlIODimsRange {
  std::size_t rangeCount;
  std::int64_t range[128][2];
};

static_assert(sizeof(aclmdlIODims) == 1160 && offsetof(aclmdlIODims, dims) == 136);
static_assert(sizeof(aclmdlBatch) == 1032 && sizeof(aclmdlHW) == 2056);
static_assert(sizeof(aclmdlIODimsRange) == 2056);
