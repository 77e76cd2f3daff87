#include "manifest/stored_options.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "edgert/error.h"
#include "manifest/metadata_keys.h"

namespace edgert {
namespace {

constexpr std::string_view kDisabledOptimizers = "optimization.disable_specified_optimizers";

// A model is data. Other entries name files to read or write, so values are listed as well as keys.
using Entry = std::pair<std::string_view, std::string_view>;
constexpr std::array<Entry, 4> kAllowed{{
    {kDisabledOptimizers, "MatMulAddFusion"},
    {kDisabledOptimizers, "WeightBiasQuantization"},
    {kDisabledOptimizers, "MatMulAddFusion,WeightBiasQuantization"},
    {"session.x64quantprecision", "1"},
}};

}  // namespace

std::map<std::string, std::string> with_stored_options(
    std::map<std::string, std::string> given, const std::map<std::string, std::string>& metadata) {
  for (const auto& [key, value] : metadata) {
    if (!starts_with(key, metadata_keys::kSessionOptionPrefix)) continue;
    const std::string option = key.substr(metadata_keys::kSessionOptionPrefix.size());
    if (std::find(kAllowed.begin(), kAllowed.end(), Entry{option, value}) == kAllowed.end()) {
      throw ModelError(
          concat("the model sets the session option ", in_quotes(option), " to ", in_quotes(value),
                 ", but a model may only set: ", join(kAllowed, "; ", [](const Entry& entry) {
                   return concat(entry.first, "=", entry.second);
                 })));
    }
    given.emplace(option, value);
  }
  return given;
}

}  // namespace edgert
