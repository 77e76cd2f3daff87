#include "preprocess/writer.h"

#include <algorithm>
#include <cstring>

namespace edgert::preprocess {
namespace {

// Rows of a sideways frame that are turned together. Each becomes a run of this many pixels in the
// tensor, so fewer would touch each of its cache lines several times.
constexpr int kBand = 32;

Element element_of(DType dtype) {
  if (dtype == DType::kFloat16) return Element::kFloat16;
  if (dtype == DType::kUint8) return Element::kUint8;
  return dtype == DType::kInt8 ? Element::kInt8 : Element::kFloat32;
}

double of_channel(const std::vector<double>& values, int channel) {
  return values[values.size() == 1 ? 0 : channel];
}

}  // namespace

Writer::Writer(const Recipe& recipe, const Kernels& kernels, const std::optional<NpuLayout>& npu)
    : kernels_(kernels),
      npu_(npu),
      width_(recipe.width.value()),
      height_(recipe.height.value()),
      channels_(recipe.channels()),
      planes_(recipe.layout == Layout::kNhwc ? 1 : channels_),
      element_(element_of(recipe.dtype.value_or(DType::kFloat32))),
      pixel_bytes_(element_size(recipe.dtype.value_or(DType::kFloat32)) * channels_ / planes_),
      holds_levels_(!npu && element_ == Element::kUint8 && planes_ == 1),
      holds_float_planes_(!npu && element_ == Element::kFloat32 && planes_ == channels_),
      pad_rows_(pixel_bytes_ * width_ * planes_) {
  pad_values_.reserve(channels_, width_);
  for (int c = 0; c < channels_; ++c) {
    const double divisor =
        of_channel(recipe.std, c) * recipe.quant_scale.value_or(1) / (npu ? npu->factor[c] : 1);
    const double gain = recipe.scale / divisor;
    const double bias = recipe.zero_point.value_or(0) - of_channel(recipe.mean, c) / divisor;
    normalisation_.gain[c] = static_cast<float>(gain);
    normalisation_.bias[c] = static_cast<float>(bias);
    holds_levels_ = holds_levels_ && gain == 1 && bias == 0;
    pad_[c] = static_cast<float>(of_channel(recipe.pad, c) * gain + bias);
    std::fill_n(pad_values_.row(c), width_, pad_[c]);
  }
  const Sink values = pad_values_.sink(0, channels_);
  for (int plane = 0; plane < planes_; ++plane) {
    kernels_.pack(element_, values.row + plane, channels_ / planes_, width_,
                  pad_rows_.data() + pixel_bytes_ * width_ * plane);
  }
}

void Writer::write(const Sampler& sampler, const Frame& frame, const Placement& placement,
                   int begin, int end, void* tensor, Scratch& scratch) const {
  sampler.begin(scratch);
  if (sampler.sideways())
    return write_sideways(sampler, frame, placement, begin, end, tensor, scratch);
  if (holds_levels_) {
    std::uint8_t* first = address(tensor, 0, placement.x.begin, placement.y.begin + begin);
    const auto pitch = static_cast<std::ptrdiff_t>(pixel_bytes_ * width_);
    if (sampler.copy_rows(frame, begin, end, first, pitch)) return;
  }
  const int size = placement.x.size();
  const bool in_place = holds_float_planes_ && size >= kBlock;
  scratch.values.reserve(channels_, width_);
  Sink sink = normalising(scratch.values.sink(0, channels_));
  for (int row = begin; row < end; ++row) {
    const int y = placement.y.begin + row;
    for (int c = 0; in_place && c < channels_; ++c) {
      sink.row[c] = reinterpret_cast<float*>(address(tensor, c, placement.x.begin, y));
    }
    sampler.sample_row(frame, row, sink, pad_, scratch);
    if (!in_place) pack(sink, size, tensor, placement.x.begin, y);
  }
}

void Writer::write_sideways(const Sampler& sampler, const Frame& frame, const Placement& placement,
                            int begin, int end, void* tensor, Scratch& scratch) const {
  const int size = placement.y.size();
  const bool in_place = holds_float_planes_;
  scratch.band.reserve(channels_ * kBand, height_);
  scratch.values.reserve(channels_ * kBlock, kBand);
  const FloatRows& band = scratch.band;
  for (int first = begin; first < end; first += kBand) {
    const int rows = std::min(kBand, end - first);
    const int x = placement.x.begin + first;
    for (int k = 0; k < rows; ++k) {
      sampler.sample_row(frame, first + k, normalising(band.sink(k, channels_, kBand)), pad_,
                         scratch);
    }
    for (int done = 0; done < size; done += kBlock) {
      const int columns = std::min(kBlock, size - done);
      const int y = placement.y.begin + done;
      for (int c = 0; c < channels_; ++c) {
        kernels_.transpose(band.row(c * kBand) + done, band.pitch(), rows, columns,
                           in_place ? reinterpret_cast<float*>(address(tensor, c, x, y))
                                    : scratch.values.row(c * kBlock),
                           in_place ? width_ : scratch.values.pitch());
      }
      for (int k = 0; !in_place && k < columns; ++k) {
        pack(scratch.values.sink(k, channels_, kBlock), rows, tensor, x, y + k);
      }
    }
  }
}

void Writer::write_padding(const Placement& placement, void* tensor) const {
  if (placement.x.size() == width_ && placement.y.size() == height_) return;
  const auto fill = [&](int y, int begin, int end) {
    if (begin >= end) return;
    if (npu_) return pack(pad_values_.sink(0, channels_), end - begin, tensor, begin, y);
    for (int plane = 0; plane < planes_; ++plane) {
      std::memcpy(address(tensor, plane, begin, y),
                  pad_rows_.data() + pixel_bytes_ * width_ * plane, pixel_bytes_ * (end - begin));
    }
  };
  for (int y = 0; y < height_; ++y) {
    const bool has_picture = y >= placement.y.begin && y < placement.y.end;
    fill(y, 0, has_picture ? placement.x.begin : width_);
    if (has_picture) fill(y, placement.x.end, width_);
  }
}

Sink Writer::normalising(Sink sink) const {
  std::copy_n(normalisation_.gain, 3, sink.gain);
  std::copy_n(normalisation_.bias, 3, sink.bias);
  return sink;
}

std::uint8_t* Writer::address(void* tensor, int plane, int x, int y) const {
  const std::size_t pixel = (static_cast<std::size_t>(plane) * height_ + y) * width_ + x;
  return static_cast<std::uint8_t*>(tensor) + pixel * pixel_bytes_;
}

void Writer::pack(const Sink& values, int size, void* tensor, int x, int y) const {
  if (npu_) return npu_->store_row(kernels_, values.row, channels_, size, x, y, tensor);
  for (int plane = 0; plane < planes_; ++plane) {
    kernels_.pack(element_, values.row + plane, channels_ / planes_, size,
                  address(tensor, plane, x, y));
  }
}

}  // namespace edgert::preprocess
