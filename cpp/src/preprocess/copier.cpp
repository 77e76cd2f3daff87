#include "preprocess/copier.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace edgert::preprocess {
namespace {

// The first source pixel of an axis, or -1 unless it shrinks by exactly `shrink`, on whole pixels
// and within the frame.
int first_pixel(double centre, double length, const Span& span, int shrink, int frame_size) {
  const double from = centre - length / 2;
  const bool exact =
      length == static_cast<double>(span.resized) * shrink && from == std::floor(from);
  if (!exact || from < 0 || from + length > frame_size) return -1;
  return static_cast<int>(from) + (span.begin - span.origin) * shrink;
}

std::int16_t fixed(float value, int bits) {
  return static_cast<std::int16_t>(std::lrint(std::ldexp(value, bits)));
}

}  // namespace

bool Copier::plan(const Recipe& recipe, const Frame& frame, const Region& region,
                  const Placement& placement, bool to_levels, const Kernels& kernels) {
  const bool can_halve = frame.format() == PixelFormat::kGray &&
                         (recipe.resize == Resize::kLinear || recipe.resize == Resize::kArea);
  const PixelGrid grid(frame);
  const Region source = grid.locate(region);
  shrink_ = can_halve && source.width != placement.x.resized ? 2 : 1;
  left_ = first_pixel(source.cx, source.width, placement.x, shrink_, grid.columns());
  top_ = first_pixel(source.cy, source.height, placement.y, shrink_, grid.rows());
  size_ = placement.x.size();
  if (left_ < 0 || top_ < 0 || size_ < kByteBlock || region.mirror || frame.rotation() != 0)
    return false;
  kernels_ = &kernels;
  format_ = &format_info(frame.format());
  mix_ = ColorStage(frame, recipe.color, Finish::kNothing, kernels).mix();
  return plan_color(frame, to_levels);
}

bool Copier::plan_color(const Frame& frame, bool to_levels) {
  if (format_->model != ColorModel::kYuv && frame.range() != ColorRange::kFull) return false;
  if (format_->model == ColorModel::kGray) {
    kind_ = shrink_ == 2 ? Kind::kHalvedGray : Kind::kGray;
    return packing_of(frame.format()) == Packing::kWords;
  }
  if (mix_.outputs != 3) return false;
  if (format_->model == ColorModel::kRgb) {
    kind_ = Kind::kRgb;
    for (int c = 0; c < 3; ++c) {
      order_[c] =
          static_cast<int>(std::max_element(mix_.matrix[c], mix_.matrix[c] + 3) - mix_.matrix[c]);
    }
    return to_levels;  // Floats are bound by memory either way.
  }
  kind_ = Kind::kYuv;
  yuv_.chroma_step = format_->components[1].step;
  for (int c = 0; c < 3; ++c) {
    for (int i = 0; i < 3; ++i) yuv_.weight[c][i] = fixed(mix_.matrix[c][i], 13);
    yuv_.offset[c] = fixed(mix_.offset[c] + 0.5F, 5);
  }
  return format_->components[1].shift_x == 1 && left_ % 2 == 0 && size_ % 2 == 0;
}

void Copier::begin(Scratch& scratch) const {
  scratch.bytes.resize(std::max<std::size_t>(scratch.bytes.size(), std::size_t{3} * size_));
}

const std::uint8_t* Copier::samples(const Frame& frame, int channel, int row) const {
  const Component* component = format_->components.data();
  for (; channel >= component->channels; ++component) channel -= component->channels;
  const Plane& plane = frame.planes()[component->plane];
  return plane.data + ((top_ + row * shrink_) >> component->shift_y) * plane.stride +
         (left_ >> component->shift_x) * component->step * (format_->deep ? 2 : 1) +
         component->offset[channel];
}

void Copier::decode(const Frame& frame, int row, std::uint8_t* const* out) const {
  const std::uint8_t* first = samples(frame, 0, row);
  if (kind_ == Kind::kHalvedGray)
    return kernels_->halve(first, first + frame.planes()[0].stride, size_, out[0]);
  YuvRow yuv = yuv_;
  yuv.y = first;
  yuv.u = samples(frame, 1, row);
  yuv.v = samples(frame, 2, row);
  kernels_->decode_yuv(yuv, size_, out);
}

void Copier::sample_row(const Frame& frame, int row, const Sink& out, const PadValues& /*pad*/,
                        Scratch& scratch) const {
  std::uint8_t* bytes = scratch.bytes.data();
  const std::array<std::uint8_t*, 3> planes{bytes, bytes + size_, bytes + 2 * size_};
  if (kind_ != Kind::kGray) decode(frame, row, planes.data());
  const std::uint8_t* gray = kind_ == Kind::kGray ? samples(frame, 0, row) : bytes;
  const float unit = format_->deep ? mix_.matrix[0][0] : 1;
  for (int c = 0; c < mix_.outputs; ++c) {
    kernels_->widen(kind_ == Kind::kYuv ? planes[c] : gray, format_->deep ? frame.bits() : 0, size_,
                    {{out.row[c]}, {out.gain[c] * unit}, {out.bias[c]}});
  }
}

bool Copier::copy_rows(const Frame& frame, int begin, int end, std::uint8_t* out,
                       std::ptrdiff_t pitch) const {
  if (format_->model == ColorModel::kGray && (format_->deep || mix_.outputs != 1)) return false;
  if (kind_ == Kind::kHalvedGray || kind_ == Kind::kYuv) {
    std::array<std::uint8_t*, 3> interleaved{out};
    for (int row = begin; row < end; ++row, interleaved[0] += pitch)
      decode(frame, row, interleaved.data());
    return true;
  }
  const int step = format_->components[0].step;
  // Rows without gaps on either side are one long row.
  const bool gapless = frame.planes()[0].stride == size_ * step && pitch == size_ * mix_.outputs;
  const int rows = gapless ? end - begin : 1;
  for (int row = begin; row < end; row += rows, out += pitch * rows) {
    if (kind_ == Kind::kGray || (step == 3 && order_[0] == 0)) {
      std::memcpy(out, samples(frame, 0, row), static_cast<std::size_t>(size_) * rows * step);
    } else {
      kernels_->reorder(samples(frame, 0, row), step, order_.data(), size_ * rows, out);
    }
  }
  return true;
}

}  // namespace edgert::preprocess
