#include "preprocess/color.h"

#include <cmath>

namespace edgert::preprocess {
namespace {

// Weights of the three channels of a colour model, then a constant.
using Affine = std::array<double, 4>;

struct LumaWeights {
  double red;
  double blue;

  double green() const { return 1 - red - blue; }
};

constexpr std::array<LumaWeights, 3> kLumaWeights{
    {{0.299, 0.114}, {0.2126, 0.0722}, {0.2627, 0.0593}}};

// Red, green and blue in 0-255 from the frame's channels in 0-255.
std::array<Affine, 3> to_rgb(const Frame& frame) {
  const bool limited = frame.range() == ColorRange::kLimited;
  const double gain = limited ? 255.0 / 219 : 1;
  const double black = limited ? -16 * gain : 0;
  const ColorModel model = format_info(frame.format()).model;
  if (model == ColorModel::kRgb) {
    return {{{gain, 0, 0, black}, {0, gain, 0, black}, {0, 0, gain, black}}};
  }
  const auto from_yuv = [&](double u, double v) {
    const double chroma_gain = model == ColorModel::kGray ? 0 : (limited ? 255.0 / 224 : 1);
    return Affine{gain, u * chroma_gain, v * chroma_gain, black - 128 * (u + v) * chroma_gain};
  };
  const LumaWeights& luma = kLumaWeights.at(static_cast<std::size_t>(frame.matrix()));
  const double red_v = 2 * (1 - luma.red);
  const double blue_u = 2 * (1 - luma.blue);
  return {from_yuv(0, red_v),
          from_yuv(-blue_u * luma.blue / luma.green(), -red_v * luma.red / luma.green()),
          from_yuv(blue_u, 0)};
}

std::array<Affine, 3> to_color(const Frame& frame, Color color) {
  const auto [red, green, blue] = to_rgb(frame);
  if (color == Color::kRgb) return {red, green, blue};
  if (color == Color::kBgr) return {blue, green, red};
  // OpenCV and Pillow both make grey with BT.601's weights, whatever the video's matrix was.
  const LumaWeights& luma = kLumaWeights[0];
  Affine gray{};
  for (std::size_t i = 0; i < gray.size(); ++i) {
    gray[i] = luma.red * red[i] + luma.green() * green[i] + luma.blue * blue[i];
    if (std::abs(gray[i]) < 1e-9) gray[i] = 0;
  }
  return {gray};
}

// The level, in 0-255, of one unit of a sample as the kernels deliver it.
double sample_level(const Frame& frame) {
  if (!format_info(frame.format()).deep) return 1;
  const int white = (((1 << frame.bits()) - 1) << (16 - frame.bits())) >> 1;
  // Limited range is defined by shifting, full range by scaling.
  return frame.range() == ColorRange::kLimited ? 1.0 / kLevelUnit : 255.0 / white;
}

}  // namespace

ColorStage::ColorStage(const Frame& frame, Color color, Finish finish, const Kernels& kernels)
    : kernels_(&kernels), format_(&format_info(frame.format())) {
  const std::array<Affine, 3> rows = to_color(frame, color);
  mix_.outputs = color == Color::kGray ? 1 : 3;
  mix_.round = finish == Finish::kClampAndRound;
  const bool luma_only = format_->model == ColorModel::kGray ||
                         (mix_.outputs == 1 && rows[0][1] == 0 && rows[0][2] == 0);
  mix_.inputs = luma_only ? 1 : 3;
  component_count_ = luma_only ? 1 : format_->component_count;

  int terms = 0;
  bool has_offset = false;
  for (int output = 0; output < mix_.outputs; ++output) {
    for (int input = 0; input < mix_.inputs; ++input) {
      const double weight = rows[output][format_->role[input]] * sample_level(frame);
      mix_.matrix[output][input] = static_cast<float>(weight);
      if (weight == 0) continue;
      ++terms;
      target_[input] = output;
    }
    mix_.offset[output] = static_cast<float>(rows[output][3]);
    has_offset = has_offset || rows[output][3] != 0;
  }
  permutes_ = !has_offset && mix_.inputs == mix_.outputs && terms == mix_.inputs;
  direct_ = permutes_ && finish == Finish::kNothing;
}

Sink ColorStage::sink_for(int index, const Sink& out, const FloatRows& samples, float unit) const {
  int input = 0;
  for (int before = 0; before < index; ++before) input += format_->components[before].channels;
  Sink sink{};
  for (int c = 0; c < format_->components[index].channels; ++c, ++input) {
    const int output = target_[input];
    sink.row[c] = direct_ ? out.row[output] : samples.row(input);
    sink.gain[c] = direct_ ? unit * mix_.matrix[output][input] * out.gain[output] : unit;
    sink.bias[c] = direct_ ? out.bias[output] : 0;
  }
  return sink;
}

void ColorStage::convert(const FloatRows& samples, int size, const Sink& out, bool last,
                         Ahead ahead) const {
  if (direct_) return;
  const std::array<const float*, 3> in{samples.row(0), samples.row(1), samples.row(2)};
  Mix mix = mix_;
  mix.round = mix.round && last;
  if (!permutes_) return kernels_->mix(mix, in.data(), size, ahead, out);
  for (int input = 0; input < mix.inputs; ++input) {
    finish_channel(in[input], mix.matrix[target_[input]][input], mix.round, size, out,
                   target_[input]);
  }
}

Sink ColorStage::reordered(const Sink& levels) const {
  Sink sink{};
  for (int input = 0; input < mix_.inputs; ++input) {
    sink.row[input] = levels.row[target_[input]];
    sink.gain[input] = mix_.matrix[target_[input]][input];
  }
  return sink;
}

void ColorStage::finish_channel(const float* in, float gain, bool round, int size, const Sink& out,
                                int channel) const {
  kernels_->mix({1, 1, {{gain}}, {}, round}, &in, size, {},
                {{out.row[channel]}, {out.gain[channel]}, {out.bias[channel]}});
}

Packing packing_of(PixelFormat format) {
  if (format == PixelFormat::kY10p) return Packing::kTenBits;
  return format == PixelFormat::kY12p ? Packing::kTwelveBits : Packing::kWords;
}

}  // namespace edgert::preprocess
