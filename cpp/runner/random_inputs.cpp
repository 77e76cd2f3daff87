#include "random_inputs.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <random>

#include "edgert/error.h"
#include "text.h"

namespace edgert::runner {
namespace {

constexpr double kMostValues = 1 << 30;

Shape parse_shape(const std::string& given) {
  Shape shape;
  for (const std::string& side : parts_of(given, ",x ()[]")) {
    if (!side.empty()) shape.push_back(to_number<int>(side).value_or(0));
  }
  if (!shape.empty() && *std::min_element(shape.begin(), shape.end()) > 0) return shape;
  throw InvalidInput(
      text("the shape '", given, "' must be positive whole numbers, such as 1,3,224,224"));
}

// Without a name, a shape belongs to the input at its position.
std::map<std::string, Shape> shapes_by_name(const std::vector<std::string>& given,
                                            const std::vector<TensorInfo>& inputs) {
  std::map<std::string, Shape> shapes;
  for (std::size_t i = 0; i < given.size(); ++i) {
    const std::size_t equals = given[i].rfind('=');
    std::string name = equals == std::string::npos ? "" : given[i].substr(0, equals);
    if (name.empty() && i < inputs.size()) name = inputs[i].name;
    const auto is_named = [&](const TensorInfo& input) { return input.name == name; };
    if (std::none_of(inputs.begin(), inputs.end(), is_named))
      throw InvalidInput(text("the shape '", given[i], "' is for no input of the model"));
    shapes[name] = parse_shape(given[i].substr(equals + 1));
  }
  return shapes;
}

// `named` has the lengths that other inputs' shapes give to named dimensions.
Shape usual_shape(const Session& session, const TensorInfo& input, const Recipes& recipes,
                  const std::map<std::string, std::int64_t>& named) {
  Shape shape = input.shape;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] < 0 && named.count(input.dim_names[i]) != 0)
      shape[i] = named.at(input.dim_names[i]);
  }
  if (recipes.count(input.name) != 0) {
    ModelOptions options;
    options.recipe = recipes.at(input.name);
    options.input = input.name;
    options.self_test = false;
    const Shape fitted = Model(session, options).preprocess().shape();
    const auto sides = static_cast<std::ptrdiff_t>(std::min<std::size_t>(shape.size(), 3));
    std::copy(fitted.end() - sides, fitted.end(), shape.end() - sides);
  }
  if (!shape.empty() && shape[0] < 0) shape[0] = 1;
  if (std::all_of(shape.begin(), shape.end(), [](std::int64_t side) { return side >= 0; }))
    return shape;
  throw InvalidInput(text("input '", input.name, "' is ", input.describe(),
                          ", with free dimensions; give them as --shape ", input.name, "=..."));
}

void fill(const Tensor& tensor, std::mt19937& random) {
  const std::size_t size = element_size(tensor.dtype());
  auto* element = static_cast<char*>(tensor.data());
  for (std::size_t i = 0; i < tensor.size(); ++i, element += size) {
    const double wide = static_cast<double>(random() >> 8) / (1 << 24);
    const auto narrow = static_cast<float>(wide);
    std::uint64_t bits = 1;  // Its low bytes come first, on all that edgert runs on.
    if (tensor.dtype() == DType::kFloat64) std::memcpy(&bits, &wide, sizeof wide);
    if (tensor.dtype() == DType::kFloat32) std::memcpy(&bits, &narrow, sizeof narrow);
    if (tensor.dtype() == DType::kFloat16) bits = 0x3800 + random() % 0x400;  // From 0.5.
    if (tensor.dtype() == DType::kBfloat16) bits = 0x3f00 + random() % 0x80;
    std::memcpy(element, &bits, size);
  }
}

}  // namespace

NamedTensors random_inputs(const Session& session, const std::vector<std::string>& shapes,
                           const ModelOptions& options) {
  Recipes recipes = session.manifest().recipes;
  if (options.recipe || !options.input.empty()) {
    const Model model(session, options);
    recipes[model.input().name] = model.preprocess().recipe();
  }
  const std::map<std::string, Shape> given = shapes_by_name(shapes, session.inputs());
  std::map<std::string, std::int64_t> named;
  for (const TensorInfo& input : session.inputs()) {
    const Shape sides = given.count(input.name) != 0 ? given.at(input.name) : Shape();
    for (std::size_t i = 0; i < std::min(sides.size(), input.dim_names.size()); ++i) {
      if (!input.dim_names[i].empty()) named[input.dim_names[i]] = sides[i];
    }
  }
  std::mt19937 random(0);
  NamedTensors tensors;
  for (const TensorInfo& input : session.inputs()) {
    const Shape shape = given.count(input.name) != 0 ? given.at(input.name)
                                                     : usual_shape(session, input, recipes, named);
    double values = 1;
    for (const std::int64_t side : shape) values *= static_cast<double>(side);
    if (values > kMostValues) {
      throw InvalidInput(text("the shape ", to_string(shape), " of '", input.name,
                              "' is past the limit of 2^30 values"));
    }
    tensors.push_back({input.name, Tensor(input.dtype, shape)});
    fill(tensors.back().tensor, random);
  }
  return tensors;
}

}  // namespace edgert::runner
