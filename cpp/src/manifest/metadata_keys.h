// A manifest's keys in ONNX metadata. Users keep these files for years: docs/recipes.md says what
// may change.
#pragma once

#include <string_view>

namespace edgert::metadata_keys {

inline constexpr std::string_view kCommonPrefix = "edgert.";
inline constexpr std::string_view kFormat = "edgert.format";
inline constexpr std::string_view kHead = "edgert.head";
inline constexpr std::string_view kLabels = "edgert.labels";
inline constexpr std::string_view kRecipePrefix = "edgert.preprocess.";
inline constexpr std::string_view kSelfTest = "edgert.self_test";
inline constexpr std::string_view kSessionOptionPrefix = "edgert.session.";
inline constexpr std::string_view kTail = "edgert.tail";

}  // namespace edgert::metadata_keys
