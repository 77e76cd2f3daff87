#include "edgert/names.h"

#include <algorithm>

#include "base/text.h"
#include "edgert/error.h"

namespace edgert::detail {

std::string_view name_at(std::string_view what, NameList names, std::size_t index) {
  if (index >= names.size()) throw InvalidInput(concat(index, " is not a valid ", what));
  return names.begin()[index];
}

std::size_t index_of_name(std::string_view what, NameList names, std::string_view name) {
  const auto* found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) {
    throw InvalidInput(concat("unknown ", what, " ", in_quotes(name),
                              "; use one of: ", join(names, ", ", [](auto each) { return each; })));
  }
  return found - names.begin();
}

}  // namespace edgert::detail
