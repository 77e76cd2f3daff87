#pragma once

#include <istream>
#include <string>

namespace edgert {

// The SHA-256 (FIPS 180-4) of the rest of `in`, as sha256sum prints it. It is written out here so
// that the core needs no library but the C++ one.
std::string sha256(std::istream& in);

}  // namespace edgert
