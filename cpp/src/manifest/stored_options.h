// Session options that a model carries in its metadata.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace edgert {

inline constexpr std::string_view kSessionOptionPrefix = "edgert.session.";

// `given`, with the ONNX Runtime configuration entries that `metadata` stores. An entry that is
// given wins. Throws ModelError for a stored key or value that is not on the allow-list.
std::map<std::string, std::string> with_stored_options(
    std::map<std::string, std::string> given, const std::map<std::string, std::string>& metadata);

}  // namespace edgert
