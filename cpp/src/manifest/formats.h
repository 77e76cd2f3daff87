// The format numbers that ONNX metadata and the sidecar share.
#pragma once

#include <algorithm>
#include <string_view>

#include "edgert/manifest.h"

namespace edgert::formats {

inline constexpr std::string_view kFirst = "1";
inline constexpr std::string_view kSecond = "2";  // Adds head, labels, self-test, tail, `align`.
inline constexpr std::string_view kUpgrade = "this release reads formats 1 and 2; upgrade edgert";

inline bool is_known(std::string_view format) { return format == kFirst || format == kSecond; }

// The lowest that holds `manifest`, so that older releases open all that they can understand.
inline std::string_view needed_by(const Manifest& manifest) {
  const bool aligns =
      std::any_of(manifest.recipes.begin(), manifest.recipes.end(),
                  [](const auto& entry) { return entry.second.align != Align::kCentre; });
  const bool is_plain = manifest.head.empty() && manifest.labels.empty() &&
                        manifest.self_test.empty() && manifest.tail.empty();
  return is_plain && !aligns ? kFirst : kSecond;
}

}  // namespace edgert::formats
