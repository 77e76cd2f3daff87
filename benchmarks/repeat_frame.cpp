// Preprocesses one frame COUNT times and does nothing else, for neon_instructions.py to count.
//
//   edgert_repeat_frame FORMAT WIDTH HEIGHT RECIPE ANGLE COUNT
#include <iostream>
#include <string>
#include <vector>

#include "edgert/edgert.h"

int main(int count, char** arguments) try {
  using namespace edgert;
  if (count != 7) throw InvalidInput("usage: FORMAT WIDTH HEIGHT RECIPE ANGLE COUNT");
  const int width = std::stoi(arguments[2]);
  const int height = std::stoi(arguments[3]);
  const std::vector<std::uint8_t> pixels(std::size_t{4} * width * height);
  const Frame frame = Frame::from_buffer(pixels.data(), pixels.size(),
                                         from_name<PixelFormat>(arguments[1]), width, height);
  const Preprocess pre(Recipe::parse(arguments[4]));
  const double angle = std::stod(arguments[5]);
  std::optional<Region> region;
  if (angle != 0) region = {width / 2.0, height / 2.0, 0.6 * height, 0.6 * height, angle};
  const Tensor out(pre.dtype(), pre.shape());
  for (int left = std::stoi(arguments[6]); left > 0; --left) pre.run(frame, out, region);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
