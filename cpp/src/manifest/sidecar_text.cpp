#include "manifest/sidecar_text.h"

#include <algorithm>
#include <iomanip>
#include <sstream>

#include "base/text.h"
#include "edgert/error.h"
#include "edgert/head.h"
#include "manifest/formats.h"
#include "manifest/literals.h"

namespace edgert {
namespace {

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

void add_head(const std::string& line, Manifest& manifest) {
  if (!manifest.head.empty()) throw InvalidInput("the model already has a head");
  manifest.head = HeadOptions::parse(line).text();
}

void add_label(std::istream& line, std::vector<std::string>& labels) {
  std::string word;
  line >> word;
  const auto number = parse_integer<std::size_t>(word);
  if (!number) throw InvalidInput(concat(in_quotes(word), " is not a class's number"));
  literals::put_name(labels, *number, literals::read_name(rest_of(line)));
}

// A class with no name needs a line only if it is the last, which gives the count.
std::string label_lines(const std::vector<std::string>& labels) {
  std::string text;
  for (std::size_t number = 0; number < labels.size(); ++number) {
    if (!labels[number].empty() || number + 1 == labels.size())
      text += concat("label ", number, " ", literals::write_name(labels[number]), "\n");
  }
  return text;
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
  } else if (key == "head") {
    add_head(rest_of(line), model());
  } else if (key == "self_test") {
    if (!model().self_test.empty()) throw InvalidInput("the model already has a self-test");
    model().self_test = rest_of(line);
  } else if (key == "tail") {
    if (!model().tail.empty()) throw InvalidInput("the model already has a tail");
    model().tail = rest_of(line);
  } else if (key == "label") {
    add_label(line, model().labels);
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

void check_format(const std::string& key, const std::string& value, std::size_t bytes) {
  if (key != "format") throw InvalidInput("a `format` line in UTF-8 must come first");
  if (!formats::is_known(value))
    throw InvalidInput(concat("the format is ", in_quotes(value), ", but ", formats::kUpgrade));
  constexpr std::size_t kLargestOfFirstFormat = 1 << 18;
  if (value == formats::kFirst && bytes > kLargestOfFirstFormat)
    throw InvalidInput("it is larger than format 1's limit of 256 KiB");
}

}  // namespace

Sidecar Sidecar::parse(std::string_view text) {
  if (text.size() > kLargest) throw InvalidInput("it is larger than the limit of 64 MiB");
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
      if (!begun) check_format(key, rest_of(line), text.size());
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
  std::string_view format = formats::kFirst;
  for (const StoredModel& model : models) format = std::max(format, formats::needed_by(model));
  std::string text =
      concat("# edgert's recipe and tensor names. Keep this file beside its model.\n", "format ",
             format, "\nsha256 ", sha256, "\n");
  for (const StoredModel& model : models) {
    text += concat("model ", model.id ? concat(*model.id) : kNoId, "\n",
                   tensor_lines("input", model.inputs), tensor_lines("output", model.outputs));
    for (const auto& [input, recipe] : model.recipes)
      text += concat("preprocess ", quoted_name(input), " ", recipe.text(), "\n");
    if (!model.head.empty()) text += concat("head ", HeadOptions::parse(model.head).text(), "\n");
    text += label_lines(model.labels);
    if (!model.self_test.empty()) text += concat("self_test ", model.self_test, "\n");
    if (!model.tail.empty()) text += concat("tail ", model.tail, "\n");
  }
  text += concat(kLastLine, "\n");
  parse(text);  // So that nothing is written that could not be read.
  return text;
}

}  // namespace edgert
