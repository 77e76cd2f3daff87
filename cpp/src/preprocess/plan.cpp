#include "preprocess/plan.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "edgert/error.h"

namespace edgert::preprocess {
namespace {

// Below this many output pixels a thread, waking it costs more than it saves.
constexpr int kPixelsPerThread = 20000;

bool is_turned(const Region& region) { return std::fmod(region.angle, 360) != 0; }

bool averages(Resize filter) {
  return filter == Resize::kArea || filter == Resize::kPillowBilinear ||
         filter == Resize::kPillowBicubic;
}

// Averaging filters visit every pixel of a region, in the frame or not.
void check_size_for_averaging(const Recipe& recipe, const Region& region) {
  const int limit = is_turned(region) ? kMaxSide / 2 : 4 * kMaxSide;
  if (std::max(region.width, region.height) <= limit) return;
  throw InvalidInput(concat("region: the size is ", region.width, "x", region.height,
                            ", but resize=", name_of(recipe.resize), " takes at most ", limit,
                            " pixels a side",
                            is_turned(region) ? " when the region is turned" : ""));
}

// Going down first sums plain bytes. Where those are not yet levels of the recipe's colours, the
// bicubic would clip the wrong values.
bool clips_before_color(const Recipe& recipe, const Frame& frame) {
  const FormatInfo& format = format_info(frame.format());
  return recipe.resize == Resize::kPillowBicubic &&
         (format.model == ColorModel::kYuv || format.deep) &&
         pillow_goes_down_first(frame, whole(frame), place(recipe, whole(frame)));
}

}  // namespace

Region whole(const Frame& frame) {
  const double width = frame.width();
  const double height = frame.height();
  return {width / 2, height / 2, width, height};
}

Plan::FrameKind Plan::kind_of(const Frame& frame) {
  return {frame.format(), frame.stored_width(), frame.stored_height(), frame.matrix(),
          frame.range(),  frame.bits(),         frame.rotation(),      frame.pixel_aspect()};
}

Plan::Plan(const Recipe& recipe, const Kernels& kernels, const Writer& writer)
    : recipe_(recipe), kernels_(kernels), writer_(writer) {}

void Plan::run(const Frame& frame, const std::optional<Region>& region, void* tensor,
               WorkerPool& pool, int threads) {
  if (region && averages(recipe_.resize)) {
    check_size_for_averaging(recipe_, *region);
    if (is_turned(*region)) return run_on_cutout(frame, *region, tensor, pool, threads);
  }
  if (!region && clips_before_color(recipe_, frame)) {
    return run_on_cutout(frame, whole(frame), tensor, pool, threads);
  }
  const RegionKey key = region ? RegionKey({region->cx, region->cy, region->width, region->height,
                                            region->angle, region->mirror})
                               : std::nullopt;
  if (kind_ != kind_of(frame) || key != region_) {
    const Region area = region.value_or(whole(frame));
    prepare(frame, area, region ? recipe_.border : Border::kEdge, place(recipe_, area));
    kind_ = kind_of(frame);
    region_ = key;
  }
  write(frame, tensor, pool, threads);
}

void Plan::prepare(const Frame& frame, const Region& region, Border outside,
                   const Placement& placement) {
  kind_.reset();
  placement_ = placement;
  bool narrow = false;
  for (int plane = 0; plane < plane_count(frame.format()); ++plane) {
    const PlaneSize size =
        plane_size(frame.format(), plane, frame.stored_width(), frame.stored_height());
    narrow = narrow || size.row_bytes < kWindowBytes;
  }
  const Kernels& kernels = narrow ? scalar_kernels() : kernels_;
  if (is_turned(region)) {
    warper_.plan(recipe_, frame, region, placement, kernels);
    sampler_ = &warper_;
  } else if (copier_.plan(recipe_, frame, region, placement, writer_.holds_levels(), kernels)) {
    sampler_ = &copier_;
  } else {
    resizer_.plan(recipe_, frame, region, outside, placement, kernels);
    sampler_ = &resizer_;
  }
}

void Plan::write(const Frame& frame, void* tensor, WorkerPool& pool, int threads) {
  const int rows = sampler_->sideways() ? placement_.x.size() : placement_.y.size();
  const int pixels = placement_.x.size() * placement_.y.size();
  const int parts = std::clamp(pixels / kPixelsPerThread, 1, std::min(threads, rows));
  scratch_.resize(threads);
  pool.run(parts, [&](int part) {
    writer_.write(*sampler_, frame, placement_, rows * part / parts, rows * (part + 1) / parts,
                  tensor, scratch_[part]);
    if (part == 0) writer_.write_padding(placement_, tensor);
  });
}

// The one route with a picture in between: the region at the frame's own resolution, which is then
// resized. No library has a turned averaging filter, so this is also what training code does.
void Plan::run_on_cutout(const Frame& frame, const Region& region, void* tensor, WorkerPool& pool,
                         int threads) {
  Recipe cutting;
  const int width = cutting.width.emplace(std::max(1, static_cast<int>(std::lround(region.width))));
  const int height =
      cutting.height.emplace(std::max(1, static_cast<int>(std::lround(region.height))));
  cutting.color = recipe_.color;
  cutting.pad = recipe_.pad;
  cutting.border = recipe_.border;
  cutting.layout = Layout::kNhwc;
  cutting.dtype = DType::kUint8;
  cutout_.resize(static_cast<std::size_t>(width) * height * cutting.channels());
  Region unmirrored = region;
  unmirrored.mirror = false;
  const Writer writer(cutting, kernels_);
  Plan(cutting, kernels_, writer).run(frame, unmirrored, cutout_.data(), pool, threads);

  const Frame picture =
      Frame::from_buffer(cutout_.data(), cutout_.size(),
                         from_name<PixelFormat>(name_of(recipe_.color)), width, height);
  Region all = whole(picture);
  all.mirror = region.mirror;
  prepare(picture, all, Border::kEdge, place(recipe_, region));
  write(picture, tensor, pool, threads);
}

}  // namespace edgert::preprocess
