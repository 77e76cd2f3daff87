#include "edgert/recipe.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "edgert/error.h"
#include "edgert/frame.h"

namespace edgert {

EDGERT_ENUM_NAMES(Color, "color", "rgb", "bgr", "gray")
EDGERT_ENUM_NAMES(Resize, "resize", "nearest", "linear", "area", "pillow-nearest",
                  "pillow-bilinear", "pillow-bicubic")
EDGERT_ENUM_NAMES(Fit, "fit", "stretch", "letterbox", "crop")
EDGERT_ENUM_NAMES(Align, "align", "centre", "top-left")
EDGERT_ENUM_NAMES(CropOffset, "crop_offset", "round", "floor")
EDGERT_ENUM_NAMES(Border, "border", "pad", "edge")
EDGERT_ENUM_NAMES(Layout, "layout", "nchw", "nhwc")

namespace {

// Within these, no product of a recipe's numbers leaves float32's range.
constexpr double kLargest = 1e9;
constexpr double kSmallest = 1e-9;

template <typename Value>
void require(bool holds, std::string_view key, const Value& value, std::string_view needed) {
  if (!holds)
    throw InvalidInput(concat("recipe: ", key, " is ", value, ", but it must be ", needed));
}

void check_side(std::string_view key, std::optional<int> side) {
  if (side) require(*side >= 1 && *side <= kMaxSide, key, *side, concat("1 to ", kMaxSide));
}

void check_factor(std::string_view key, double value) {
  require(std::abs(value) >= kSmallest && std::abs(value) <= kLargest, key, value,
          "finite and not zero (1e-9 to 1e9 in size)");
}

void check_length(const Recipe& recipe, std::string_view key, const std::vector<double>& values) {
  if (values.size() == 1 || values.size() == static_cast<std::size_t>(recipe.channels())) return;
  throw InvalidInput(concat("recipe: ", key, " has ", values.size(),
                            " values, but color=", name_of(recipe.color), " takes ",
                            recipe.channels() == 1 ? "1" : "1 or 3"));
}

void check_type(const Recipe& recipe) {
  if (recipe.quant_scale) {
    require(*recipe.quant_scale > 0, "quant_scale", *recipe.quant_scale, "above 0");
    check_factor("quant_scale", *recipe.quant_scale);
  }
  const bool is_float = recipe.dtype == DType::kFloat32 || recipe.dtype == DType::kFloat16;
  if (recipe.dtype) {
    require(is_float || recipe.dtype == DType::kUint8 || recipe.dtype == DType::kInt8, "dtype",
            name_of(*recipe.dtype), "float32, float16, uint8 or int8");
    require(!is_float || !(recipe.quant_scale || recipe.zero_point), "dtype",
            name_of(*recipe.dtype), "uint8 or int8 to use quant_scale or zero_point");
  }
  if (recipe.zero_point) {
    const int lowest = recipe.dtype == DType::kUint8 ? 0 : -128;
    const int highest = recipe.dtype == DType::kInt8 ? 127 : 255;
    require(*recipe.zero_point >= lowest && *recipe.zero_point <= highest, "zero_point",
            *recipe.zero_point, concat(lowest, " to ", highest));
  }
}

double largest(const std::vector<double>& values) {
  return values.empty() ? 0 : *std::max_element(values.begin(), values.end());
}

}  // namespace

void Recipe::validate() const {
  check_side("width", width);
  check_side("height", height);
  check_side("short_side", short_side);
  require(fit == Fit::kCrop || (!short_side && crop_offset == CropOffset::kRound), "fit",
          name_of(fit), "crop to use short_side or crop_offset");
  require(fit == Fit::kLetterbox || align == Align::kCentre, "fit", name_of(fit),
          "letterbox to use align");
  check_length(*this, "pad", pad);
  check_length(*this, "mean", mean);
  check_length(*this, "std", std);
  check_factor("scale", scale);
  for (const double value : pad) require(value >= 0 && value <= 255, "pad", value, "0 to 255");
  for (const double value : mean) {
    require(std::abs(value) <= kLargest, "mean", value, "finite (at most 1e9 in size)");
  }
  for (const double value : std) check_factor("std", value);
  check_type(*this);
}

std::vector<std::string> Recipe::warnings() const {
  std::vector<std::string> found;
  const double top_mean = largest(mean);
  const double top_std = largest(std);
  if (scale == 1 && top_mean > 0 && top_mean < 1 && top_std <= 1) {
    found.push_back(concat("mean ", top_mean, " and std ", top_std,
                           " look like 0-1 values, but scale is 1, so pixels are in 0-255; "
                           "you probably want scale=1/255"));
  }
  if (scale > 0 && scale * 255 < 1.01 && top_mean > 2) {
    found.push_back(concat("mean ", top_mean, " looks like a 0-255 value, but scale is ", scale,
                           ", so pixels are in 0-1; you probably want scale=1"));
  }
  if (dtype == DType::kUint8 || dtype == DType::kInt8) {
    const double span = std::abs(255 * scale / top_std) / quant_scale.value_or(1);
    if (span < 16) {
      found.push_back(concat("black to white spans only ", span, " steps of ", name_of(*dtype),
                             "; you probably need to set quant_scale and zero_point"));
    }
  }
  return found;
}

bool operator==(const Recipe& a, const Recipe& b) { return a.text() == b.text(); }

}  // namespace edgert
