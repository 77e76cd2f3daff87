#include "backends/kneron/device_preprocessing.h"

#include <cmath>

#include "base/text.h"
#include "edgert/error.h"

namespace edgert::kneron {
namespace {

// The dongle's modes are integer operations that ignore the NEF's quantization.
struct Mode {
  std::uint32_t number;
  double factor;  // The input's, for which the operation means pixel * gain + bias.
  double gain;
  double bias;
};

constexpr std::array<Mode, 3> kModes{
    {{1, 256, 1 / 256.0, -0.5}, {2, 128, 1 / 128.0, -1}, {3, 128, 1 / 256.0, 0}}};

template <typename... Parts>
[[noreturn]] void refuse(const Parts&... why) {
  throw InvalidInput(concat("on_device would not equal the recipe: ", why..., ". Leave it out"));
}

bool matches(const Mode& mode, const Recipe& recipe, const Node& input) {
  constexpr double kLevelsOff = 0.05;  // Lets a recipe write 1/256 as 0.003906.
  if (input.factors != std::vector{mode.factor}) return false;
  for (std::size_t c = 0; c < 3; ++c) {
    for (const double pixel : {0, 255}) {
      const double value = (pixel * recipe.scale - recipe.mean[c % recipe.mean.size()]) /
                           recipe.std[c % recipe.std.size()];
      if (std::abs(value - (pixel * mode.gain + mode.bias)) * mode.factor > kLevelsOff)
        return false;
    }
  }
  return true;
}

bool takes_pictures(const Node& input, const Chip& chip, int channels) {
  const bool is_grey = channels == 1;
  if (input.layout == (is_grey ? DataLayout::k16W1C8B : DataLayout::k4W4C8B)) return true;
  if (&chip != &kKl730) return false;
  if (needs_device_preprocessing(input)) return is_grey == (input.layout == DataLayout::kHW1C8B);
  return input.layout == DataLayout::k4W4C8B || input.layout == DataLayout::k1W16C8B;
}

}  // namespace

bool needs_device_preprocessing(const Node& input) {
  return input.layout >= DataLayout::kHW4C8BKeepAlpha && input.layout <= DataLayout::kHW1C8B;
}

ImageInput image_settings(const Recipe& recipe, const Node& input, const Chip& chip) {
  ImageInput image{};
  image.width = recipe.width.value();
  image.height = recipe.height.value();
  image.resize = image.padding = kOff;
  image.format = recipe.channels() == 1 ? kRaw8 : kRgba8888;
  if (input.shape != Shape{1, recipe.channels(), image.height, image.width} ||
      !takes_pictures(input, chip, recipe.channels()))
    refuse("the dongle cannot make this input's NPU layout from a picture");
  const int grey_multiple = image.format == kRaw8 ? 4 : 1;
  const int multiple = &chip == &kKl720 ? 2 : grey_multiple;
  if (image.width % multiple != 0)
    refuse("a ", chip.name, " needs a width that is a multiple of ", multiple);
  for (const Mode& mode : kModes) {
    if (matches(mode, recipe, input)) image.normalisation = mode.number;
  }
  if (image.normalisation != 0) return image;
  refuse(
      "a dongle computes only p/256 - 0.5 (at radix 8), p/128 - 1 or p/256 (at radix 7), but "
      "the recipe is '",
      recipe.text(), "' and the input is quantized in steps of 1/",
      input.factors.empty() ? 1 : input.factors[0]);
}

}  // namespace edgert::kneron
