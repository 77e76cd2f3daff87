#include "manifest/sidecar_text.h"

#include <algorithm>
#include <iomanip>
#include <sstream>

#include "base/text.h"
#include "edgert/error.h"

namespace edgert {
namespace {

constexpr std::string_view kFormat = "1";
constexpr std::string_view kNoId = "only";
constexpr std::string_view kScalar = "scalar";
constexpr std::string_view kLastLine = "end";  // A file cut off inside a recipe would still parse.

std::string quoted_name(const std::string& name) {
  if (name.find_first_of("\r\n") != std::string::npos) {
    throw InvalidInput(concat("the tensor name ", in_quotes(name), " holds a line break"));
  }
  return concat(std::quoted(name));
}

std::string tensor_lines(std::string_view key, const std::vector<StoredTensor>& tensors) {
  return join(tensors, "", [&](const StoredTensor& tensor) {
    const std::string sides = join(tensor.shape, ",", [](std::int64_t side) { return side; });
    return concat(key, " ", quoted_name(tensor.name), " ", sides.empty() ? kScalar : sides, "\n");
  });
}

std::string read_name(std::istream& line) {
  std::string name;
  if ((line >> std::ws).peek() != '"' || !(line >> std::quoted(name)) || line.eof())
    throw InvalidInput("a tensor's name in double quotes is needed");
  return name;
}

std::string rest_of(std::istream& line) {
  std::string rest;
  std::getline(line, rest);
  return std::string(trimmed(rest));
}

StoredTensor read_tensor(std::istream& line) {
  StoredTensor tensor{read_name(line), {}};
  const std::string sides = rest_of(line);
  if (sides == kScalar) return tensor;
  for (const std::string_view text : split(sides, ',')) {
    const auto side = parse_integer<std::int32_t>(trimmed(text));
    if (!side || *side < -1) throw InvalidInput(concat(in_quotes(sides), " is not a shape"));
    tensor.shape.push_back(*side);
  }
  return tensor;
}

void add_model(const std::string& id, std::vector<StoredModel>& models) {
  StoredModel model;
  model.id = parse_integer<std::uint32_t>(id);
  if (!model.id && id != kNoId) throw InvalidInput(concat(in_quotes(id), " is not a model id"));
  const auto clashes = [&](const StoredModel& other) {
    return !model.id || !other.id || model.id == other.id;
  };
  if (std::any_of(models.begin(), models.end(), clashes))
    throw InvalidInput("each of several models needs an id of its own");
  models.push_back(std::move(model));
}

void add_tensor(std::istream& line, std::vector<StoredTensor>& tensors) {
  StoredTensor tensor = read_tensor(line);
  for (const StoredTensor& other : tensors) {
    if (other.name == tensor.name)
      throw InvalidInput(concat(in_quotes(other.name), " comes twice"));
  }
  tensors.push_back(std::move(tensor));
}

void add_recipe(std::istream& line, Recipes& recipes) {
  const std::string name = read_name(line);
  if (!recipes.emplace(name, Recipe::parse(rest_of(line))).second)
    throw InvalidInput(concat("input ", in_quotes(name), " already has a recipe"));
}

void read_entry(const std::string& key, std::istream& line, Sidecar& sidecar) {
  const auto model = [&]() -> StoredModel& {
    if (sidecar.models.empty()) throw InvalidInput("a `model` line must come first");
    return sidecar.models.back();
  };
  if (key == "sha256") {
    sidecar.sha256 = rest_of(line);
  } else if (key == "model") {
    add_model(rest_of(line), sidecar.models);
  } else if (key == "input") {
    add_tensor(line, model().inputs);
  } else if (key == "output") {
    add_tensor(line, model().outputs);
  } else if (key == "preprocess") {
    add_recipe(line, model().recipes);
  } else {
    throw InvalidInput(
        concat("the key ", in_quotes(key), " is unknown; a newer edgert may have written it"));
  }
}

// A file that has passed through several editors can mix LF, CRLF and CR.
std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  for (std::string_view part : split(text, '\n')) {
    if (!part.empty() && part.back() == '\r') part.remove_suffix(1);
    for (const std::string_view line : split(part, '\r')) lines.push_back(line);
  }
  return lines;
}

void check_format(const std::string& key, const std::string& value) {
  if (key != "format") throw InvalidInput("a `format` line in UTF-8 must come first");
  if (value != kFormat) {
    throw InvalidInput(concat("the format is ", in_quotes(value),
                              ", but this release reads format ", kFormat, "; upgrade edgert"));
  }
}

}  // namespace

Sidecar Sidecar::parse(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (starts_with(text, kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  Sidecar sidecar;
  bool begun = false;
  bool ended = false;
  int number = 0;
  for (const std::string_view each : lines_of(text)) {
    ++number;
    std::istringstream line{std::string(each)};
    line.imbue(std::locale::classic());
    std::string key;
    if (!(line >> key) || key[0] == '#') continue;
    try {
      if (ended) throw InvalidInput("nothing may follow the `end` line");
      ended = begun && key == kLastLine;
      if (!begun) check_format(key, rest_of(line));
      if (begun && !ended) read_entry(key, line, sidecar);
      begun = true;
    } catch (const InvalidInput& error) {
      throw InvalidInput(concat("line ", number, ": ", error.what()));
    }
  }
  if (!ended) throw InvalidInput("it has no `end` line, so it is probably cut off");
  if (sidecar.sha256.empty()) throw InvalidInput("it has no `sha256` line");
  if (sidecar.models.empty()) throw InvalidInput("it has no `model` line");
  return sidecar;
}

std::string Sidecar::text() const {
  std::string text =
      concat("# edgert's recipe and tensor names. Keep this file beside its model.\n", "format ",
             kFormat, "\nsha256 ", sha256, "\n");
  for (const StoredModel& model : models) {
    text += concat("model ", model.id ? concat(*model.id) : kNoId, "\n",
                   tensor_lines("input", model.inputs), tensor_lines("output", model.outputs));
    for (const auto& [input, recipe] : model.recipes)
      text += concat("preprocess ", quoted_name(input), " ", recipe.text(), "\n");
  }
  text += concat(kLastLine, "\n");
  parse(text);  // So that nothing is written that could not be read.
  return text;
}

}  // namespace edgert
