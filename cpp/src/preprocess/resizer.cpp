#include "preprocess/resizer.h"

#include <algorithm>
#include <utility>

namespace edgert::preprocess {
namespace {

constexpr int kUnpackedBits = 15;

Axis upright_axis(int source_size, double centre, double length, const Span& span, bool mirror) {
  Axis axis;
  axis.source_size = source_size;
  axis.from = centre - length / 2;
  axis.length = length;
  axis.resized = span.resized;
  axis.first = mirror ? span.origin + span.resized - span.end : span.begin - span.origin;
  axis.count = span.size();
  axis.reverse_samples = mirror;
  return axis;
}

Finish finish_for(Resize filter, bool deep) {
  if (filter != Resize::kPillowBilinear && filter != Resize::kPillowBicubic)
    return Finish::kNothing;
  // Pillow rounds after each pass, which can move it a whole level from the exact value. Rounding
  // too keeps us within one level of it. Deep formats keep their fractions of a level.
  return deep ? Finish::kClamp : Finish::kClampAndRound;
}

int row_bytes_of(const Frame& frame, const Component& component) {
  return plane_size(frame.format(), component.plane, frame.stored_width(), frame.stored_height())
      .row_bytes;
}

// The rows of a band lie end to end, so that its colours are converted as one long row.
int band_pitch(int size) { return (size + kBlock - 1) / kBlock * kBlock; }

// The most bands that so many neighbouring rows can lie in.
int bands_for(int rows) { return (rows + 2 * kBandRows - 2) / kBandRows; }

void fade(float* row, float pad, const float* coverage, float row_coverage, int begin, int end) {
  for (int x = begin; x < end; ++x) {
    const float share = coverage[x] * row_coverage;
    row[x] = row[x] * share + pad * (1 - share);
  }
}

}  // namespace

bool pillow_goes_down_first(const Frame& frame, const Region& region, const Placement& placement) {
  const double rows_lost = region.height - placement.y.resized;
  const bool upright_down_first =
      rows_lost > 0 && rows_lost > 2 * (region.width - placement.x.resized);
  return upright_down_first != (frame.rotation() % 180 != 0);
}

void Resizer::plan(const Recipe& recipe, const Frame& frame, const Region& region, Border outside,
                   const Placement& placement, const Kernels& kernels) {
  const FormatInfo& format = format_info(frame.format());
  kernels_ = &kernels;
  deep_ = format.deep;
  packed_ = packing_of(frame.format()) != Packing::kWords;
  sideways_ = frame.rotation() % 180 != 0;
  finish_ = finish_for(recipe.resize, deep_);
  color_ = ColorStage(frame, recipe.color, finish_, kernels);

  const PixelGrid grid(frame);
  const Region source = grid.locate(region);
  Axis across = upright_axis(grid.columns(), source.cx, source.width, placement.x, region.mirror);
  Axis down = upright_axis(grid.rows(), source.cy, source.height, placement.y, /*mirror=*/false);
  // By the picture as it is shown, or stretching wide pixels would stop `area` averaging the rows.
  across.enlarging = down.enlarging = across.resized > region.width || down.resized > region.height;
  across.pads = down.pads = outside == Border::kPad;
  across.reverse_source = frame.rotation() == 90 || frame.rotation() == 180;
  down.reverse_source = frame.rotation() == 180 || frame.rotation() == 270;
  if (sideways_) std::swap(across, down);
  size_ = across.count;
  upward_ = down.reverse_source != down.reverse_samples;

  for (int i = 0; i < color_.component_count(); ++i) {
    Part& part = parts_[i];
    part.component = format.components[i];
    across.shift = part.component.shift_x;
    down.shift = part.component.shift_y;
    part.across.build(recipe.resize, across);
    part.down.build(recipe.resize, down);
  }
  order_ = choose_order(recipe.resize, pillow_goes_down_first(frame, region, placement));
  wide_ = order_ == Order::kVerticalFirst || parts_[0].across.widest > 2;
  banded_ = order_ == Order::kHorizontalFirst && wide_ && !deep_ && build_band_tables();
  if (!banded_) build_tables(frame);

  const std::vector<float>& coverage = parts_[0].across.coverage;
  const auto whole = std::find(coverage.begin(), coverage.end(), 1.0F);
  const auto partial = std::find_if(whole, coverage.end(), [](float share) { return share != 1; });
  covered_begin_ = static_cast<int>(whole - coverage.begin());
  covered_end_ = static_cast<int>(partial - coverage.begin());
}

Resizer::Order Resizer::choose_order(Resize filter, bool down_first) const {
  const Taps& down = parts_[0].down;
  const bool wide = parts_[0].across.widest > 2 || down.widest > 2;
  if (filter == Resize::kPillowBicubic) {
    return down_first && !deep_ ? Order::kVerticalFirst : Order::kHorizontalFirst;
  }
  if (deep_ && wide) return Order::kHorizontalFirst;
  const bool rows_repeat = 4 * (down.end - down.begin) < 3 * down.size();
  if (rows_repeat) return Order::kHorizontalFirst;
  return wide ? Order::kVerticalFirst : Order::kAtOnce;
}

// False if the filter is too wide for bands.
bool Resizer::build_band_tables() {
  for (int i = 0; i < color_.component_count(); ++i) {
    Part& part = parts_[i];
    if (part.across.widest > kMostBandTaps) return false;
    part.begin = part.across.begin * part.component.step;
    part.end = part.across.end * part.component.step;
    part.tables.build_band(part.across, part.component);
    if (part.tables.filter().strip_size == 0) return false;
  }
  return true;
}

void Resizer::build_tables(const Frame& frame) {
  words_ = 0;
  for (int i = 0; i < color_.component_count(); ++i) {
    Part& part = parts_[i];
    const Component& component = part.component;
    const int row_bytes = row_bytes_of(frame, component);
    part.begin = deep_ ? 0 : part.across.begin * component.step;
    part.end = deep_ ? row_bytes : part.across.end * component.step;
    words_ = std::max(words_, row_bytes + (part.across.widest + 2 * kBlock) * component.step);
    if (wide_) {
      part.tables.build_wide(part.across, component);
    } else if (packed_) {
      part.tables.build_pairs(part.across, component, kUnpackedBits, 2 * words_);
    } else {
      part.tables.build_pairs(part.across, component, deep_ ? frame.bits() : 0, row_bytes);
    }
    if (order_ == Order::kVerticalFirst) part.column_weights.build(part.down);
  }
}

void Resizer::begin(Scratch& scratch) const {
  // Sized by what the filter can reach, so that a moving region finds the memory already there.
  const int taps = parts_[0].down.pitch;
  scratch.float_rows.resize(taps);
  scratch.ring_rows.assign(taps, -1);
  if (banded_) {
    scratch.samples.reserve(3, kBandRows * band_pitch(size_));
    scratch.ring.reserve(bands_for(taps) * color_.outputs(), kBandRows * band_pitch(size_));
    return;
  }
  scratch.samples.reserve(3, size_);
  for (auto& words : scratch.words) {
    if (wide_ || packed_) words.resize(std::max<std::size_t>(words.size(), words_));
  }
  scratch.byte_rows.resize(taps + 1);
  if (order_ == Order::kHorizontalFirst || taps == 2) {
    scratch.ring.reserve(taps * color_.outputs(), size_);
  }
}

void Resizer::sample_row(const Frame& frame, int row, const Sink& out, const PadValues& pad,
                         Scratch& scratch) const {
  if (order_ == Order::kHorizontalFirst) {
    sample_through_ring(frame, row, out, scratch);
  } else {
    const auto rows_of = [&](const Part& part) {
      const Taps& down = part.down;
      const int next = std::min(row + 1, down.size() - 1);
      return Rows{down.first[row],      down.count[row],
                  down.weights_of(row), wide_ ? part.column_weights.of(row) : nullptr,
                  down.first[next],     down.count[next]};
    };
    sample_components(frame, rows_of, out, scratch);
  }
  fade_to_pad(row, out, pad);
}

template <typename RowsOf>
void Resizer::sample_components(const Frame& frame, const RowsOf& rows_of, const Sink& out,
                                Scratch& scratch) const {
  const float unit = wide_ && !deep_ ? 1.0F / kLevelUnit : 1;
  Ahead left_over{};
  for (int i = 0; i < color_.component_count(); ++i) {
    const Part& part = parts_[i];
    const Sink sink = color_.sink_for(i, out, scratch.samples, unit);
    if (wide_) {
      sample_wide(frame, part, rows_of(part), sink, scratch);
    } else {
      Rows rows = rows_of(part);
      // Memory stays busy only if colour conversion takes its share of the prefetching.
      if (i == 0 && color_.component_count() > 1) {
        left_over = bytes_of_row(frame, part, rows.next + rows.next_count - 1);
        rows.next_count = 1;
      }
      sample_pairs(frame, part, rows, sink, scratch);
    }
  }
  color_.convert(scratch.samples, size_, out, order_ != Order::kHorizontalFirst, left_over);
}

Ahead Resizer::bytes_of_row(const Frame& frame, const Part& part, int row) {
  const Plane& plane = frame.planes()[part.component.plane];
  return {plane.data + row * plane.stride + part.begin, part.end - part.begin};
}

void Resizer::sample_pairs(const Frame& frame, const Part& part, const Rows& rows, const Sink& sink,
                           Scratch& scratch) const {
  const Plane& plane = frame.planes()[part.component.plane];
  RowPair pair{};
  pair.count = rows.count;
  pair.next[0] = bytes_of_row(frame, part, rows.next);
  pair.next[1] = bytes_of_row(frame, part, rows.next + rows.next_count - 1);
  for (int k = 0; k < rows.count; ++k) {
    pair.row[k] = plane.data + (rows.first + k) * plane.stride;
    pair.weight[k] = rows.weights[k];
    if (packed_) {
      std::int16_t* words = scratch.words[k].data();
      kernels_->unpack(packing_of(frame.format()), frame.bits(), pair.row[k], part.across.end,
                       words);
      pair.row[k] = reinterpret_cast<const std::uint8_t*>(words);
    }
  }
  kernels_->sample_pairs(part.tables.filter(), pair, sink);
}

// The next output row's source rows that this one does not read, if they lie close together.
Ahead Resizer::unread_rows(const Plane& plane, const Part& part, const Rows& rows) {
  const bool downward = rows.next + rows.next_count > rows.first + rows.count;
  const int begin = downward ? std::max(rows.next, rows.first + rows.count) : rows.next;
  const int end =
      downward ? rows.next + rows.next_count : std::min(rows.next + rows.next_count, rows.first);
  const std::ptrdiff_t row_bytes = part.end - part.begin;
  const std::ptrdiff_t bytes = (end - begin - 1) * std::abs(plane.stride) + row_bytes;
  constexpr std::ptrdiff_t kMostBytes = 256 << 10;  // More would push itself out of the cache.
  if (begin >= end || bytes > std::min(2 * row_bytes * (end - begin), kMostBytes))
    return {plane.data, 0};
  return {plane.data + (plane.stride > 0 ? begin : end - 1) * plane.stride + part.begin,
          static_cast<int>(bytes)};
}

void Resizer::sample_wide(const Frame& frame, const Part& part, const Rows& rows, const Sink& sink,
                          Scratch& scratch) const {
  const Plane& plane = frame.planes()[part.component.plane];
  const std::uint8_t* first = plane.data + rows.first * plane.stride;
  std::int16_t* words = scratch.words[0].data();
  Ahead ahead = unread_rows(plane, part, rows);
  if (deep_) {
    kernels_->unpack(packing_of(frame.format()), frame.bits(), first, part.across.end, words);
  } else {
    for (int k = 0; k <= rows.count; ++k) {
      scratch.byte_rows[k] = first + std::min(k, rows.count - 1) * plane.stride;
    }
    static constexpr std::array<std::int16_t, 2> kOneRow{1 << 14, 0};
    const bool summed = rows.fixed_weights != nullptr;
    // Memory stays busy if both steps prefetch, each about its share of the time.
    const int share = summed ? ahead.bytes / 2 : 0;
    const RowStack stack{rows.count,
                         scratch.byte_rows.data(),
                         summed ? rows.fixed_weights : kOneRow.data(),
                         summed ? part.column_weights.shift() : 14,
                         {ahead.data, share}};
    kernels_->blend_bytes(stack, part.begin, part.end, words);
    ahead = {ahead.data + share, ahead.bytes - share};
  }
  kernels_->filter_row(part.tables.filter(), words, ahead, sink);
}

void Resizer::gather_rows(const Frame& frame, int row, Scratch& scratch) const {
  const Taps& down = parts_[0].down;
  const int channels = color_.outputs();
  for (int k = 0; k < down.count[row]; ++k) {
    const int source_row = down.first[row] + k;
    const int slot = source_row % down.widest;
    if (std::exchange(scratch.ring_rows[slot], source_row) != source_row) {
      const auto one_row = [&](const Part& part) {
        static constexpr float kWhole = 1;
        const int shift = part.component.shift_y;
        return Rows{source_row >> shift,
                    1,
                    &kWhole,
                    nullptr,
                    std::clamp(source_row + (upward_ ? -1 : 1), down.begin, down.end - 1) >> shift,
                    1};
      };
      sample_components(frame, one_row, scratch.ring.sink(slot * channels, channels), scratch);
    }
    scratch.float_rows[k] = scratch.ring.row(slot * channels);
  }
}

void Resizer::gather_rows_by_bands(const Frame& frame, int row, Scratch& scratch) const {
  const Taps& down = parts_[0].down;
  const int channels = color_.outputs();
  const int pitch = band_pitch(size_);
  const int slots = bands_for(down.widest);
  const int end = down.first[row] + down.count[row];
  const int band = (down.first[row] - down.begin) / kBandRows;
  int slot = band % slots;
  const float** gathered = scratch.float_rows.data();
  for (int first = down.begin + band * kBandRows; first < end; first += kBandRows) {
    if (std::exchange(scratch.ring_rows[slot], first) != first)
      sample_band(frame, first, scratch.ring.sink(slot * channels, channels), scratch);
    const float* rows = scratch.ring.row(slot * channels);
    const int last = std::min(kBandRows, end - first);
    for (int r = std::max(down.first[row] - first, 0); r < last; ++r)
      *gathered++ = rows + r * pitch;
    slot = slot + 1 == slots ? 0 : slot + 1;
  }
}

void Resizer::sample_band(const Frame& frame, int first, const Sink& out, Scratch& scratch) const {
  const Taps& down = parts_[0].down;
  const int pitch = band_pitch(size_);
  const int next = std::max(first + (upward_ ? -kBandRows : kBandRows), down.begin);
  const int next_count = std::min(kBandRows, down.end - next);
  const bool only_reorders = color_.only_reorders();
  for (int i = 0; i < color_.component_count(); ++i) {
    const Part& part = parts_[i];
    const int shift = part.component.shift_y;
    const Plane& plane = frame.planes()[part.component.plane];
    const Rows rows{first >> shift, kBandRows >> shift, nullptr,
                    nullptr,        next >> shift,      next_count >> shift};
    RowBand band{{},
                 row_bytes_of(frame, part.component),
                 pitch,
                 only_reorders,
                 unread_rows(plane, part, rows)};
    for (int r = 0; r < kBandRows; ++r)
      band.rows[r] = plane.data + (std::min(first + r, down.end - 1) >> shift) * plane.stride;
    const Sink sink = only_reorders ? color_.reordered(out)
                                    : color_.sink_for(i, out, scratch.samples, /*unit=*/1);
    kernels_->filter_band(part.tables.filter(), band, sink);
  }
  if (!only_reorders) color_.convert(scratch.samples, kBandRows * pitch, out, /*last=*/false);
}

void Resizer::sample_through_ring(const Frame& frame, int row, const Sink& out,
                                  Scratch& scratch) const {
  const Taps& down = parts_[0].down;
  const int channels = color_.outputs();
  banded_ ? gather_rows_by_bands(frame, row, scratch) : gather_rows(frame, row, scratch);
  kernels_->blend_floats(scratch.float_rows.data(), down.weights_of(row), down.count[row], channels,
                         scratch.ring.pitch(), size_, finish_, out);
}

void Resizer::fade_to_pad(int row, const Sink& out, const PadValues& pad) const {
  const float row_coverage = parts_[0].down.coverage[row];
  if (row_coverage == 1 && covered_end_ - covered_begin_ == size_) return;
  const float* coverage = parts_[0].across.coverage.data();
  for (int c = 0; c < color_.outputs(); ++c) {
    fade(out.row[c], pad[c], coverage, row_coverage, 0,
         row_coverage == 1 ? covered_begin_ : covered_end_);
    fade(out.row[c], pad[c], coverage, row_coverage, covered_end_, size_);
  }
}

}  // namespace edgert::preprocess
