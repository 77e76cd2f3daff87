// The small pictures that travel with a model.
#include <algorithm>
#include <cmath>

#include "edgert/preprocess.h"
#include "edgert/self_test.h"
#include "manifest/stored_self_test.h"

namespace edgert {
namespace {

constexpr double kSelfTestPixels = 31'000;  // Four pictures leave room for their answers.

// Even sides, so that each colour sample has its four pixels.
Size self_test_size(const Frame& frame) {
  const double pixels = static_cast<double>(frame.width()) * frame.height();
  const double factor = std::min(1.0, std::sqrt(kSelfTestPixels / pixels));
  const auto even = [](double side) { return std::max(static_cast<int>(side) / 2 * 2, 2); };
  const int height = even(std::min(frame.height() * factor, kSelfTestPixels / 2));
  return {even(std::min(frame.width() * factor, kSelfTestPixels / height)), height};
}

char to_level(double value) {
  return static_cast<char>(std::lround(std::clamp(value, 0.0, 255.0)));
}

}  // namespace

Frame self_test_picture(const Frame& frame) {
  const Size size = self_test_size(frame);
  Recipe recipe;
  recipe.width = size.width;
  recipe.height = size.height;
  recipe.resize = Resize::kPillowBilinear;
  const Tensor planes = Preprocess(recipe)(frame);
  const std::size_t count = planes.size() / 3;
  const float* red = planes.floats();
  const float* green = red + count;
  const float* blue = green + count;

  self_test::Case picture;
  picture.size = size;
  picture.pixels.resize(count + count / 2);
  const auto width = static_cast<std::size_t>(size.width);
  for (std::size_t block = 0; block < count / 4; ++block) {
    const std::size_t first = block / (width / 2) * 2 * width + block % (width / 2) * 2;
    double cb = 128;
    double cr = 128;
    for (const std::size_t i : {first, first + 1, first + width, first + width + 1}) {
      const double luma = 0.299 * red[i] + 0.587 * green[i] + 0.114 * blue[i];
      picture.pixels[i] = to_level(luma);
      cb += (blue[i] - luma) / 1.772 / 4;
      cr += (red[i] - luma) / 1.402 / 4;
    }
    picture.pixels[count + block] = to_level(cb);
    picture.pixels[count + count / 4 + block] = to_level(cr);
  }
  return picture.frame().copy();
}

std::vector<Frame> self_test_pictures(const Manifest& manifest) {
  std::vector<Frame> pictures;
  if (manifest.self_test.empty()) return pictures;
  const self_test::Stored stored = self_test::Stored::parse(manifest.self_test);
  for (const self_test::Case& each : stored.cases) pictures.push_back(each.frame().copy());
  return pictures;
}

}  // namespace edgert
