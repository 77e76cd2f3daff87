#pragma once

#include <string_view>

namespace edgert::testing {

// A NEF's checksum hides its header from a fuzzer, so the header is also tried alone.
enum class Parser { kRecipe, kSidecar, kNefHeader, kNef, kOmHeader, kHead, kOnnx };

// True if the bytes were accepted.
bool parse_as(Parser parser, std::string_view bytes);

}  // namespace edgert::testing
