#include "backends/engine/graph/graph.h"

#include "backends/engine/graph/refusal.h"
#include "base/text.h"

namespace edgert::engine {

void refuse(const std::string& why) { throw Refusal(why); }

void require(bool holds, const char* why) {
  if (!holds) refuse(why);
}

void require_shape(bool holds, const char* why) {
  if (!holds) throw Refusal(why, Refusal::Cause::kShape);
}

std::string Node::describe() const {
  const std::string quoted = in_quotes(domain.empty() ? operation : domain + "." + operation);
  const bool by_output = name.empty() && !outputs.empty();
  return (by_output ? "the node that makes " : "node ") + in_quotes(by_output ? outputs[0] : name) +
         " (" + quoted.substr(1, quoted.rfind('\'') - 1) + ")";
}

std::int64_t count_of(const Shape& shape) {
  require(shape.size() <= kMostAxes, "a tensor has more than 8 axes");
  std::int64_t count = 1;
  std::int64_t without_zeros = 1;
  for (const std::int64_t side : shape) {
    require_shape(side >= 0, "a tensor has a negative size");
    require_shape(side <= kMostElements / without_zeros, "a tensor has more than 2^28 elements");
    without_zeros *= side == 0 ? 1 : side;
    count *= side;
  }
  return count;
}

}  // namespace edgert::engine
