#include "edgert/error.h"

namespace edgert {

std::string message_of(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const Error& thrown) {  // A class with two bases has no single std::exception.
    return thrown.what();
  } catch (const std::exception& thrown) {
    return thrown.what();
  } catch (...) {
    return "the task threw something that is not a std::exception";
  }
}

}  // namespace edgert
