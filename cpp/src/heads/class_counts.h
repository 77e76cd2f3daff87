// How many classes an output has scores for. Unset if it holds class numbers, or one score.
#pragma once

#include <cstdint>
#include <optional>

#include "edgert/heads.h"

namespace edgert {

std::optional<std::int64_t> mask_classes(const Shape& shape, Layout layout);
std::optional<std::int64_t> box_classes(const Shape& shape, BoxFormat format);

}  // namespace edgert
