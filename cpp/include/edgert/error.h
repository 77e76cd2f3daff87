#pragma once

#include <exception>
#include <stdexcept>
#include <string>

#include "edgert/api.h"

namespace edgert {

// The base of everything that edgert throws on purpose. The library never aborts, exits or prints.
class EDGERT_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A frame, recipe, tensor or option that cannot be used.
class EDGERT_API InvalidInput : public Error {
 public:
  using Error::Error;
};

class EDGERT_API FileNotFound : public Error {
 public:
  using Error::Error;
};

// A model that cannot be loaded or that fails while it runs.
class EDGERT_API ModelError : public Error {
 public:
  using Error::Error;
};

// The device or its library is not on this machine. Nothing ran anywhere else instead.
class EDGERT_API DeviceUnavailable : public Error {
 public:
  using Error::Error;
};

// A device that was open has been lost. It ends a Stream.
class EDGERT_API DeviceError : public Error {
 public:
  using Error::Error;
};

// A wait ran out. The call had no effect and can be repeated.
class EDGERT_API Timeout : public Error {
 public:
  using Error::Error;
};

// The text of whatever was thrown, such as a Result's error.
EDGERT_API std::string message_of(const std::exception_ptr& error);

}  // namespace edgert
