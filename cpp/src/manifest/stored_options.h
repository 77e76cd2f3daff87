// Session options that a model carries in its metadata.
#pragma once

#include <map>
#include <string>

namespace edgert {

// `given`, with the ONNX Runtime configuration entries that `metadata` stores. An entry that is
// given wins. Throws ModelError for a stored key or value that is not on the allow-list. The rest
// of the manifest is not read, so a Session opens a model whose recipe is of a newer format.
std::map<std::string, std::string> with_stored_options(
    std::map<std::string, std::string> given, const std::map<std::string, std::string>& metadata);

}  // namespace edgert
