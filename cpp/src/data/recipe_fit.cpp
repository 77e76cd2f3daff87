// Whether a recipe fits a model's input, and what the input fills in.
#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "edgert/error.h"
#include "edgert/frame.h"
#include "edgert/recipe.h"

namespace edgert {
namespace {

class Misfit {
 public:
  explicit Misfit(const TensorInfo& input) : input_(input) {}

  template <typename... Parts>
  [[noreturn]] void operator()(const Parts&... why) const {
    throw InvalidInput(concat("the recipe does not fit input ", in_quotes(input_.name), ", ",
                              input_.describe(), ": ", why...));
  }

 private:
  const TensorInfo& input_;
};

Layout likely_layout(const Shape& shape, int channels) {
  if (shape[1] == channels) return Layout::kNchw;
  if (shape[3] == channels) return Layout::kNhwc;
  const auto few = [](std::int64_t side) { return side >= 1 && side <= 4; };
  return few(shape[3]) && !few(shape[1]) ? Layout::kNhwc : Layout::kNchw;
}

void fit_side(std::string_view key, std::optional<int>& side, std::int64_t needed,
              const Misfit& misfit) {
  if (needed < 0 && !side) misfit("its ", key, " is free, so the recipe must set ", key, "=");
  if (needed < 0) return;
  if (needed > kMaxSide) misfit("its ", key, " is above the limit of ", kMaxSide);
  if (side && *side != needed)
    misfit("the recipe has ", key, "=", *side, ", but ", needed, " is needed");
  side = static_cast<int>(needed);
}

// A recipe written for floats would be clipped or flattened by an integer input, without a sign.
void check_integer_range(const Recipe& recipe, const Misfit& misfit) {
  const double lowest = recipe.dtype == DType::kInt8 ? -128 : 0;
  for (int c = 0; c < recipe.channels(); ++c) {
    const auto value = [&](double level) {
      return (level * recipe.scale - recipe.mean[c % recipe.mean.size()]) /
                 recipe.std[c % recipe.std.size()] +
             recipe.zero_point.value_or(0);
    };
    const auto [low, high] = std::minmax({value(0), value(255)});
    if (low < lowest - 1 || high > lowest + 256 || high - low < 16) {
      misfit("its values run from ", low, " to ", high, ", which ", name_of(recipe.dtype.value()),
             " cannot hold; set quant_scale and zero_point, or leave out scale, mean and std");
    }
  }
}

}  // namespace

Recipe fit_recipe(Recipe recipe, const TensorInfo& input) {
  recipe.validate();
  const Misfit misfit(input);
  Shape shape = input.shape;
  if (shape.size() == 3) shape.insert(shape.begin(), 1);
  if (shape.size() != 4) misfit("an image input has four dimensions, or three without a batch");
  if (shape[0] == 0) misfit("its batch is empty");
  const Layout layout = recipe.layout.value_or(likely_layout(shape, recipe.channels()));
  recipe.layout = layout;
  const bool planar = layout == Layout::kNchw;
  const std::int64_t channels = shape[planar ? 1 : 3];
  if (channels >= 0 && channels != recipe.channels()) {
    misfit("color=", name_of(recipe.color), " gives ", recipe.channels(), " channel(s), but as ",
           name_of(layout), " the input has ", channels, channels == 1 ? "; use color=gray" : "",
           channels == 3 ? "; use color=rgb or color=bgr, which also take grey frames" : "");
  }
  fit_side("height", recipe.height, shape[planar ? 2 : 1], misfit);
  fit_side("width", recipe.width, shape[planar ? 3 : 2], misfit);
  if (recipe.dtype && recipe.dtype != input.dtype)
    misfit("the recipe has dtype=", name_of(*recipe.dtype));
  const bool chose_type = recipe.dtype || recipe.quant_scale;
  recipe.dtype = input.dtype;
  try {
    recipe.validate();
  } catch (const InvalidInput& error) {
    misfit(error.what());
  }
  if (!chose_type && element_size(input.dtype) == 1) check_integer_range(recipe, misfit);
  return recipe;
}

}  // namespace edgert
