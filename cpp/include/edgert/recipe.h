#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "edgert/api.h"
#include "edgert/names.h"
#include "edgert/tensor.h"

namespace edgert {

enum class Color { kRgb, kBgr, kGray };
EDGERT_NAMED_ENUM(Color);

// Names whose arithmetic is matched: the first three are OpenCV's, the rest Pillow's.
enum class Resize { kNearest, kLinear, kArea, kPillowNearest, kPillowBilinear, kPillowBicubic };
EDGERT_NAMED_ENUM(Resize);

enum class Fit {
  kStretch,
  kLetterbox,  // Keeps the whole picture and its shape, and pads the rest.
  kCrop,       // Resizes the short side, then keeps the centre.
};
EDGERT_NAMED_ENUM(Fit);

// Where a letterbox puts the picture.
enum class Align {
  kCentre,  // Its size rounded, with the odd pad pixel at the bottom or right, as Ultralytics does.
  kTopLeft,  // Its size rounded down, as YOLOX does.
};
EDGERT_NAMED_ENUM(Align);

// Where a centre crop starts when the excess is odd.
enum class CropOffset {
  kRound,  // Half the excess, rounded to even, as torchvision and timm do.
  kFloor,  // Rounded down, as Hugging Face processors and most OpenCV code do.
};
EDGERT_NAMED_ENUM(CropOffset);

// What a region reads outside its frame.
enum class Border { kPad, kEdge };
EDGERT_NAMED_ENUM(Border);

enum class Layout { kNchw, kNhwc };
EDGERT_NAMED_ENUM(Layout);

// How a frame becomes a model's input: value = (pixel * scale - mean) / std, pixels in 0-255.
// A Model fills what is unset from its session. Lists hold one value, or one for each channel in
// the order of `color`.
struct EDGERT_API Recipe {
  std::optional<int> width;
  std::optional<int> height;
  Color color = Color::kRgb;
  Resize resize = Resize::kLinear;
  Fit fit = Fit::kStretch;
  std::optional<int> short_side;  // For kCrop. Unset: just enough to cover the output.
  CropOffset crop_offset = CropOffset::kRound;
  std::vector<double> pad{0};  // In 0-255, before normalisation.
  Border border = Border::kPad;
  double scale = 1;
  std::vector<double> mean{0};
  std::vector<double> std{1};
  std::optional<Layout> layout;  // Without a session: kNchw.
  std::optional<DType> dtype;    // float32 (without a session), float16, uint8 or int8.
  std::optional<double>
      quant_scale;  // Integer types store round(value / quant_scale) + zero_point.
  std::optional<int> zero_point;
  Align align = Align::kCentre;  // For kLetterbox.

  // Reads one line of key=value words. Throws InvalidInput, naming the word at fault.
  static Recipe parse(std::string_view text);
  // The line that parse() turns back into an equal recipe. Defaults are left out.
  std::string text() const;

  int channels() const { return color == Color::kGray ? 1 : 3; }
  // Throws InvalidInput for a value that is out of range or that contradicts another.
  void validate() const;
  // What is valid but probably a mistake, for the caller to show.
  std::vector<std::string> warnings() const;
};

EDGERT_API bool operator==(const Recipe& a, const Recipe& b);
inline bool operator!=(const Recipe& a, const Recipe& b) { return !(a == b); }

// `recipe` with its size, layout and type filled in from `input`. Throws InvalidInput if it does
// not fit.
EDGERT_API Recipe fit_recipe(Recipe recipe, const TensorInfo& input);

}  // namespace edgert
