// The report of `inspect`.
#include <algorithm>

#include "base/text.h"
#include "edgert/error.h"
#include "edgert/lines.h"
#include "edgert/self_test.h"
#include "edgert/sidecar.h"
#include "lines/figures.h"
#include "manifest/literals.h"

namespace edgert {
namespace lines {
namespace {

constexpr std::size_t kLabelsShown = 5;
constexpr std::size_t kLongestValue = 200;  // Bytes of an entry of the metadata.

// Whichever of the model and its sidecar is at hand.
struct Described {
  NamedFields placement;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  Manifest carried;
  Metadata others;  // Other programs' entries.
  bool is_loaded = false;
};

Described describe(const Session& session) {
  Described model{
      placement_fields(session), session.inputs(), session.outputs(), session.manifest(), {},
      /*is_loaded=*/true};
  for (const auto& entry : session.metadata()) {
    if (!Manifest::owns_key(entry.first)) model.others.insert(entry);
  }
  return model;
}

Described describe(const StoredModel& stored) {
  Described model;
  model.placement = {{"device", {}},
                     {"emulated", false},
                     {"engine", {}},
                     {"engine_reason", {}},
                     {"placement", {}}};
  for (const auto& [name, shape] : stored.inputs) model.inputs.push_back({name, {}, shape, {}});
  for (const auto& [name, shape] : stored.outputs) model.outputs.push_back({name, {}, shape, {}});
  model.carried = static_cast<const Manifest&>(stored);
  return model;
}

// A free dimension is its name, or null.
FieldList sides_of(const TensorInfo& tensor) {
  FieldList sides(tensor.shape.size());
  for (std::size_t i = 0; i < sides.size(); ++i) {
    if (tensor.shape[i] >= 0) {
      sides[i] = tensor.shape[i];
    } else if (i < tensor.dim_names.size() && !tensor.dim_names[i].empty()) {
      sides[i] = tensor.dim_names[i];
    }
  }
  return sides;
}

// For (pixel - mean) / std, where pixels go from 0 to `white`. Frameworks use both 1 and 255.
FieldList in_units(std::vector<double> values, const Recipe& recipe, int white) {
  values.resize(recipe.channels(), values.at(0));
  const double factor = white / (255 * recipe.scale);
  return list_of(values,
                 [&](double each) { return Fields(Form::kLine).rounded(each * factor, 9); });
}

int picture_count(const Manifest& carried) {
  return static_cast<int>(self_test_pictures(carried).size());
}

NamedFields entries_of(const Metadata& entries) {
  NamedFields fields;
  for (const auto& [key, value] : entries) fields.push_back({key, value});
  return fields;
}

void add_described(NamedFields& fields, const Described& model) {
  const auto tensor = [&](const TensorInfo& info) {
    return NamedFields{{"name", info.name},
                       {"dtype", model.is_loaded ? name_of(info.dtype) : FieldValue()},
                       {"shape", sides_of(info)}};
  };
  NamedFields recipes;
  for (const auto& [input, recipe] : model.carried.recipes) {
    NamedFields terms{{"text", recipe.text()}};
    for (const int white : {1, 255}) {
      terms.push_back(
          {concat("0-", white), NamedFields{{"mean", in_units(recipe.mean, recipe, white)},
                                            {"std", in_units(recipe.std, recipe, white)}}});
    }
    recipes.push_back({input, std::move(terms)});
  }
  const std::vector<std::string>& labels = model.carried.labels;
  fields.insert(fields.end(), model.placement.begin(), model.placement.end());
  fields.insert(fields.end(), {{"inputs", list_of(model.inputs, tensor)},
                               {"outputs", list_of(model.outputs, tensor)},
                               {"recipes", std::move(recipes)},
                               {"head", model.carried.head},
                               {"labels", FieldList(labels.begin(), labels.end())},
                               {"self_test_pictures", picture_count(model.carried)},
                               {"session_options", entries_of(model.carried.session_options)},
                               {"metadata", entries_of(model.others)}});
}

std::string with_thousands(std::uintmax_t count) {
  std::string text = std::to_string(count);
  for (std::size_t at = text.size(); at > 3;) text.insert(at -= 3, ",");
  return text;
}

std::string tensor_text(const TensorInfo& tensor, bool has_type) {
  const auto side = [](const FieldValue& each) {
    return std::holds_alternative<std::monostate>(each.held) ? "?" : text_of(each);
  };
  return concat(tensor.name, "  ", has_type ? name_of(tensor.dtype) : "?", " (",
                join(sides_of(tensor), ", ", side), ")");
}

// On one line, and cut between two characters.
std::string start_of(std::string_view value) {
  std::size_t end = std::min(value.size(), kLongestValue);
  while (end > 0 && end < value.size() && (value[end] & 0xc0) == 0x80) --end;
  std::string shown = "'";
  for (const char byte : value.substr(0, end)) {
    const std::string quoted = in_quotes({&byte, 1});
    shown += byte == '\n' ? "\\n" : quoted.substr(1, quoted.size() - 2);
  }
  return shown + (end < value.size() ? "...'" : "'");
}

void add_carried_rows(Rows& rows, const Manifest& carried) {
  for (const auto& entry : carried.recipes) {
    const Recipe& recipe = entry.second;
    rows.push_back({"recipe", concat(entry.first, ": ", recipe.text())});
    for (const int white : {1, 255}) {
      const auto listed = [&](const std::vector<double>& values) {
        return join(in_units(values, recipe, white), ", ", number_of);
      };
      rows.push_back({"", concat("for pixels in 0-", white, ": mean ", listed(recipe.mean),
                                 "; std ", listed(recipe.std))});
    }
  }
  if (carried.recipes.empty()) rows.push_back({"recipe", "none; give one with --preprocess"});
  if (!carried.head.empty()) rows.push_back({"head", carried.head});
  if (std::vector<std::string> first = carried.labels; !first.empty()) {
    first.resize(std::min(first.size(), kLabelsShown));
    rows.push_back(
        {"labels", concat(carried.labels.size(), ": ", join(first, ", ", literals::write_name),
                          first.size() < carried.labels.size() ? ", ..." : "")});
  }
  if (const int pictures = picture_count(carried))
    rows.push_back({"self-test", concat(pictures, " pictures, which travel with the model")});
  for (const auto& [key, value] : carried.session_options)
    rows.push_back({"option", concat(key, " = ", value)});
}

Inspection report(const std::filesystem::path& path, const Described& model, std::string caveat) {
  const std::uintmax_t bytes = std::filesystem::file_size(path);
  NamedFields fields{{"model", path.string()}, {"bytes", static_cast<std::int64_t>(bytes)}};
  add_described(fields, model);

  std::string where = model.is_loaded ? "on " + text_at(fields, "device") : "not loaded";
  if (text_at(fields, "emulated") == "true") where += ", emulated";
  Rows rows = model.is_loaded ? placement_rows(fields) : Rows();
  rows.insert(rows.begin(), {"model", concat(path.string(), " (", with_thousands(bytes), " bytes, ",
                                             where, ")")});
  for (const TensorInfo& each : model.inputs)
    rows.push_back({"input", tensor_text(each, model.is_loaded)});
  for (const TensorInfo& each : model.outputs)
    rows.push_back({"output", tensor_text(each, model.is_loaded)});
  add_carried_rows(rows, model.carried);
  for (const auto& [key, value] : model.others)
    rows.push_back({"metadata", concat(key, " = ", start_of(value))});
  return {std::move(fields), table_text(rows), std::move(caveat)};
}

}  // namespace
}  // namespace lines

Inspection inspect(const std::filesystem::path& model, const SessionOptions& options) {
  try {
    return lines::report(model, lines::describe(Session(model, options)), "");
  } catch (const DeviceUnavailable& error) {
    if (!options.device.empty()) throw;
    std::vector<StoredModel> chosen;
    for (StoredModel& stored : read_sidecar(model)) {
      if (!options.model_id || stored.id == options.model_id) chosen.push_back(std::move(stored));
    }
    if (chosen.empty()) throw;
    if (chosen.size() > 1) {
      const auto id = [](const StoredModel& each) { return each.id.value_or(0); };
      throw InvalidInput(
          concat(model.string(), " holds ", join(chosen, ", ", id), "; give --model-id"));
    }
    return lines::report(
        model, lines::describe(chosen[0]),
        concat("This is from ", sidecar_path(model).string(), " alone, because ", error.what()));
  }
}

}  // namespace edgert
