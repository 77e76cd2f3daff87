#include "backends/source_names.h"

#include <algorithm>
#include <numeric>

#include "base/counts.h"
#include "base/text.h"
#include "edgert/error.h"

namespace edgert::backends {
namespace {

using Order = std::vector<std::size_t>;
constexpr std::size_t kUnmatched = SIZE_MAX;

// Unset if a dimension is free.
std::optional<double> fixed_size(const Shape& shape) {
  if (std::any_of(shape.begin(), shape.end(), [](std::int64_t side) { return side < 0; }))
    return {};
  return element_count(shape);
}

// A compiler may call an output "<node>:<index>:<name>".
bool ends_with_name(std::string_view text, const std::string& name) {
  return text.size() > name.size() && text.substr(text.size() - name.size() - 1) == ":" + name;
}

// Pairs tensors by one sign after another, each time where the sign leaves no doubt.
class Matcher {
 public:
  Matcher(const std::vector<StoredTensor>& stored, const std::vector<TensorInfo>& device)
      : order(stored.size(), kUnmatched), stored_(stored), device_(device) {}

  // With `first`, doubt is settled by position. Returns true if there was any to settle.
  template <typename Alike>
  bool pair(const Alike& alike, bool first = false) {
    bool doubt = false;
    for (std::size_t i = 0; i < order.size(); ++i) {
      Order candidates;
      for (std::size_t j = 0; order[i] == kUnmatched && j < device_.size(); ++j) {
        const bool taken = std::find(order.begin(), order.end(), j) != order.end();
        if (!taken && alike(stored_[i], device_[j])) candidates.push_back(j);
      }
      doubt = doubt || candidates.size() > 1;
      if (candidates.size() == 1 || (first && !candidates.empty())) order[i] = candidates[0];
    }
    return doubt;
  }

  Order order;

 private:
  const std::vector<StoredTensor>& stored_;
  const std::vector<TensorInfo>& device_;
};

Order restore(std::string_view kind, const std::vector<StoredTensor>& stored, Compiler compiler,
              std::vector<TensorInfo>& tensors, std::vector<std::string>& warnings) {
  Order same(tensors.size());
  std::iota(same.begin(), same.end(), 0);
  if (stored.empty()) return same;
  const bool reshapes = compiler == Compiler::kReshapesTensors;
  const auto fits = [&](const StoredTensor& a, const TensorInfo& b) {
    return !reshapes || fixed_size(a.shape) == fixed_size(b.shape);
  };
  Matcher matcher(stored, tensors);
  matcher.pair([&](const auto& a, const auto& b) { return a.name == b.name && fits(a, b); });
  matcher.pair(
      [&](const auto& a, const auto& b) { return ends_with_name(b.name, a.name) && fits(a, b); });
  if (reshapes) matcher.pair([](const auto& a, const auto& b) { return a.shape == b.shape; });
  const bool guessed = matcher.pair(fits, /*first=*/true) && reshapes;
  const Order& order = matcher.order;
  if (stored.size() != tensors.size() || std::count(order.begin(), order.end(), kUnmatched) != 0) {
    warnings.push_back(concat("the compiled model's ", kind,
                              "s are not those of its source, so "
                              "they keep the compiler's names and shapes"));
    return same;
  }
  if (guessed) {
    warnings.push_back(concat("several ", kind,
                              "s of the compiled model have no known name and "
                              "the same size; they are taken to be in the source's order"));
  }
  std::vector<TensorInfo> restored;
  for (std::size_t i = 0; i < stored.size(); ++i) {
    TensorInfo& tensor = restored.emplace_back(tensors[order[i]]);
    tensor.name = stored[i].name;
    if (reshapes) tensor.shape = stored[i].shape;
    tensor.dim_names.resize(tensor.shape.size());
  }
  tensors = std::move(restored);
  return order;
}

Recipes by_input_name(const Recipes& stored, const std::vector<TensorInfo>& inputs) {
  Recipes recipes;
  for (const auto& entry : stored) {
    const std::string& name = entry.first;
    auto input = std::find_if(inputs.begin(), inputs.end(), [&](const TensorInfo& each) {
      return name.empty() || each.name == name;
    });
    if (input == inputs.end()) {
      throw ModelError(concat(
          "the model's sidecar has a recipe for input ", in_quotes(name), ", but its inputs are ",
          join(inputs, ", ", [](const auto& each) { return in_quotes(each.name); })));
    }
    recipes[input->name] = entry.second;
  }
  return recipes;
}

}  // namespace

DeviceOrder restore_source_names(const std::vector<StoredModel>& sidecar,
                                 std::optional<std::uint32_t> id, Compiler compiler,
                                 ModelInfo& info) {
  const auto found = std::find_if(sidecar.begin(), sidecar.end(), [&](const StoredModel& model) {
    return !model.id || !id || model.id == id;
  });
  if (found == sidecar.end() && !sidecar.empty()) {
    info.warnings.push_back(concat("this is model ", *id, ", but its sidecar has recipes only for ",
                                   join(sidecar, ", ", [](const auto& each) { return *each.id; })));
  }
  StoredModel stored = found == sidecar.end() ? StoredModel() : *found;
  DeviceOrder order{restore("input", stored.inputs, compiler, info.inputs, info.warnings),
                    restore("output", stored.outputs, compiler, info.outputs, info.warnings)};
  stored.recipes = by_input_name(stored.recipes, info.inputs);
  if (stored != Manifest()) info.metadata.merge(stored.to_metadata());
  return order;
}

}  // namespace edgert::backends
