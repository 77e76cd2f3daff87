// RFC 4648 without padding, for bytes in files that hold text.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace edgert {

std::string to_base64(std::string_view bytes);
// Unset if `text` has any other character.
std::optional<std::string> from_base64(std::string_view text);

}  // namespace edgert
