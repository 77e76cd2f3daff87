// How the NPU reads its input.
#include <algorithm>
#include <cmath>

#include "plus/world.h"

namespace stand_in::plus {
namespace {

std::int64_t round_up(std::int64_t value, std::int64_t step) {
  return (value + step - 1) / step * step;
}

Dims position_of(std::int64_t index, const Dims& dims) {
  Dims position(dims.size());
  for (std::size_t axis = dims.size(); axis-- > 0; index /= dims[axis])
    position[axis] = index % dims[axis];
  return position;
}

float dequantize(const Words& input, int level, const Dims& position) {
  const Dims radixes = parse_dims(input.text("radix", "0"));
  const std::int64_t radix =
      radixes.at(radixes.size() == 1 ? 0 : position.at(input.number("axis", 1)));
  return static_cast<float>(level / std::stod(input.text("scale", "1")) / std::pow(2.0, radix));
}

struct Place {
  std::int64_t index, count;  // In elements: one value's, and the whole buffer's.
};

Place in_blocks(const std::string& chip, std::int64_t layout, const Dims& dims, const Dims& at) {
  const std::int64_t widths[] = {0, chip == "KL520" ? 16 : 4, 1, 16};
  const std::int64_t depths[] = {0, 4, 16, 1};
  const std::int64_t width = round_up(dims[3], widths[layout]);
  const std::int64_t depth = depths[layout];
  const std::int64_t groups = round_up(dims[1], depth) / depth;
  const std::int64_t row =
      chip == "KL520" ? at[2] * groups + at[1] / depth : at[1] / depth * dims[2] + at[2];
  return {(row * width + at[3]) * depth + at[1] % depth, groups * dims[2] * width * depth};
}

Place by_strides(std::int64_t layout, const Dims& dims, const Dims& strides, const Dims& at) {
  Place place{0, 0};
  for (std::size_t axis = 0; axis < dims.size(); ++axis) place.index += at[axis] * strides[axis];
  const auto widest = std::max_element(strides.begin(), strides.end()) - strides.begin();
  place.count = dims[widest] * strides[widest];
  if (layout != 2 && layout != 6) return place;
  const auto channels = std::find(strides.begin(), strides.end(), 1) - strides.begin();
  place.index += at[channels] / 16 * (place.count - 16);
  place.count *= round_up(dims[channels], 16) / 16;
  return place;
}

}  // namespace

Values decode(const Call& call, const std::string& chip, const Words& input, const Bytes& buffer) {
  const std::int64_t layout = input.number("layout", 1);
  const bool is_word = layout == 4 || layout == 9;
  const bool is_split = layout == 5 || layout == 6 || layout == 7 || layout == 12;
  Values values{input.dims("dims"), {}};
  const Dims strides = input.dims("strides");
  values.data.resize(product(values.dims));
  Bytes unread = buffer;
  for (std::int64_t i = 0; i < product(values.dims); ++i) {
    const Dims at = position_of(i, values.dims);
    const auto [index, count] = chip == "KL730" ? by_strides(layout, values.dims, strides, at)
                                                : in_blocks(chip, layout, values.dims, at);
    const std::size_t size = is_split ? 2 * round_up(count, 16) : count * (is_word ? 2 : 1);
    if (!call.require(buffer.size() == size, "needs exactly " + std::to_string(size) + " bytes"))
      return values;
    const std::int64_t low = is_split ? index / 16 * 32 + index % 16 : index * (is_word ? 2 : 1);
    const std::int64_t high = low + (is_split ? 16 : static_cast<int>(is_word));
    int level = buffer[high] - (buffer[high] < 128 ? 0 : 256);
    if (high != low) level = level * 256 + buffer[low] * (is_split ? 2 : 1);
    call.require(high == low || (is_split ? buffer[low] < 128 : level % 2 == 0),
                 "was given a stray bit");
    unread[low] = unread[high] = 0;
    values.data[i] = dequantize(input, level, at);
  }
  call.require(unread == Bytes(unread.size()), "was given padding that is not zero");
  return values;
}

std::size_t picture_bytes(const void* picture) {
  const std::map<std::uint32_t, std::size_t> sizes{{0x0d, 4}, {0x20, 1}};
  const auto found = sizes.find(get(picture, 16));
  return found == sizes.end() ? 0 : found->second * get(picture, 0) * get(picture, 4);
}

int decode_picture(const Call& call, const std::string& chip, const Words& input,
                   const void* picture, Values& values) {
  values.dims = input.dims("dims");
  const std::int64_t width = get(picture, 0);
  const std::int64_t height = get(picture, 4);
  const std::int64_t step = get(picture, 16) == 0x20 ? 1 : 4;
  const std::uint32_t mode = get(picture, 20);
  call.require(get(picture, 8) != 0 && get(picture, 12) != 0 && mode != 0, "was given a mode of 0");
  call.require(get(picture, 8) == 1 && get(picture, 24) == 0,
               "was asked to resize or crop, which is not modelled");
  if (get(picture, 12) != 1 || (step == 1) != (values.dims[1] == 1)) return 108;
  if (chip == "KL720" ? width % 2 != 0 : width * step % 4 != 0) return 23;
  if (width != values.dims[3] || height != values.dims[2]) return 107;
  const auto* pixels = get<const std::uint8_t*>(picture, 108);
  for (std::int64_t i = 0; i < product(values.dims); ++i) {
    const Dims at = position_of(i, values.dims);
    const int pixel = pixels[(at[2] * width + at[3]) * step + at[1]];
    values.data.push_back(dequantize(input, mode == 3 || mode == 6 ? pixel / 2 : pixel - 128, at));
  }
  return 0;
}

}  // namespace stand_in::plus
