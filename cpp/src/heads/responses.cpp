// The strongest responses in an output whose meaning is unknown.
#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <optional>
#include <vector>

#include "base/text.h"
#include "edgert/agreement.h"
#include "edgert/error.h"
#include "heads/values.h"

namespace edgert {
namespace {

constexpr std::int64_t kFewestPlaces = 16;  // Fewer have no background.
constexpr std::size_t kBackgroundSamples = 256;
constexpr float kLeastResponse = 0.5F;
constexpr float kResponseOverRipple = 8;
constexpr float kMostResponseDrop = 0.2F;  // Of a score, or as a share of a greater response.
constexpr float kLogitBackground = -2;     // A probability of 0.12.

// An output as (items, outer, channels, inner), where a channel's places are outer * inner.
struct ChannelAxes {
  std::int64_t items = 1;
  std::int64_t outer = 1;
  std::int64_t channels = 1;
  std::int64_t inner = 1;
};

// Channels come first or last. A map's two sides are alike, and candidates outnumber their values.
ChannelAxes channel_axes(const Shape& shape) {
  const auto product = [](auto first, auto last) {
    return std::accumulate(first, last, std::int64_t{1}, std::multiplies<>());
  };
  if (shape.size() < 2) return {1, 1, 1, product(shape.begin(), shape.end())};
  if (shape.size() == 2) return {shape[0], 1, 1, shape[1]};
  bool is_last = shape.back() < shape[1];
  if (shape.size() == 4) {
    const auto unlikeness = [](std::int64_t a, std::int64_t b) {
      return std::abs(std::log(static_cast<double>(a) / static_cast<double>(b)));
    };
    is_last = unlikeness(shape[1], shape[2]) < unlikeness(shape[2], shape[3]);
  }
  if (is_last) return {shape[0], product(shape.begin() + 1, shape.end() - 1), shape.back(), 1};
  return {shape[0], 1, shape[1], product(shape.begin() + 2, shape.end())};
}

// NaN counts as no response.
void read_channel(const float* item, const ChannelAxes& axes, std::int64_t channel,
                  std::vector<float>& places) {
  places.clear();
  for (std::int64_t outer = 0; outer < axes.outer; ++outer) {
    const float* run = item + (outer * axes.channels + channel) * axes.inner;
    for (std::int64_t i = 0; i < axes.inner; ++i)
      places.push_back(std::isnan(run[i]) ? -std::numeric_limits<float>::infinity() : run[i]);
  }
}

struct Background {
  float level = 0;   // The median.
  float ripple = 0;  // From there to the upper quartile.
};

Background background_of(const std::vector<float>& places) {
  std::vector<float> some;
  const std::size_t step = (places.size() / kBackgroundSamples) | 1;  // Odd, so it crosses columns.
  for (std::size_t i = 0; i < places.size(); i += step) some.push_back(places[i]);
  const auto middle = some.begin() + static_cast<std::ptrdiff_t>(some.size() / 2);
  const auto quartile = some.begin() + static_cast<std::ptrdiff_t>(some.size() * 3 / 4);
  std::nth_element(some.begin(), quartile, some.end());
  std::nth_element(some.begin(), middle, quartile);
  return {*middle, *quartile - *middle};
}

struct Response {
  float strength = 0;
  float drop = 0;  // How much weaker the other is, at its best of the places that respond.

  bool is_shared() const { return drop <= kMostResponseDrop * std::max(strength, 1.0F); }
};

// The peak may move to a neighbour that responded too.
std::optional<Response> response_in(const std::vector<float>& places,
                                    const std::vector<float>& other, const Background& background) {
  const float peak = *std::max_element(places.begin(), places.end());
  const float strength = peak - background.level;
  if (!std::isfinite(strength) ||
      strength < std::max(kLeastResponse, kResponseOverRipple * background.ripple))
    return std::nullopt;
  float echo = -std::numeric_limits<float>::infinity();
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (places[i] >= peak - strength / 2) echo = std::max(echo, other[i]);
  }
  return Response{strength, peak - echo};
}

Agreement match_channel(std::vector<float>& ours, std::vector<float>& theirs) {
  Background background = background_of(ours);
  if (background.level < kLogitBackground) {
    for (std::vector<float>* logits : {&ours, &theirs}) {
      for (float& value : *logits) value = static_cast<float>(sigmoid(value));
    }
    background = background_of(ours);
  }
  Agreement counts;
  if (const auto response = response_in(ours, theirs, background)) {
    counts.clear = 1;
    if (response->is_shared()) {
      counts.kept = 1;
      counts.overlap = 1;
      counts.score_shift = std::abs(response->drop) / std::max(response->strength, 1.0F);
    } else {
      counts.lost = 1;
    }
  }
  const auto stranger = response_in(theirs, ours, background);
  if (stranger && !stranger->is_shared()) counts.added = 1;
  return counts;
}

}  // namespace

std::vector<Agreement> match_responses(const Tensor& reference, const Tensor& candidate) {
  if (reference.shape() != candidate.shape()) {
    throw InvalidInput(concat("match: the outputs are ", to_string(reference.shape()), " and ",
                              to_string(candidate.shape())));
  }
  if (reference.size() == 0 || !is_floating(reference.dtype())) return {};
  const ChannelAxes axes = channel_axes(reference.shape());
  if (axes.outer * axes.inner < kFewestPlaces) return {};
  const Tensor expected = as_floats(reference);
  const Tensor actual = as_floats(candidate);
  std::vector<Agreement> channels(axes.channels);
  std::vector<float> ours;
  std::vector<float> theirs;
  for (std::int64_t item = 0; item < axes.items; ++item) {
    const std::int64_t start = item * axes.outer * axes.channels * axes.inner;
    for (std::int64_t channel = 0; channel < axes.channels; ++channel) {
      read_channel(expected.floats() + start, axes, channel, ours);
      read_channel(actual.floats() + start, axes, channel, theirs);
      channels[channel] += match_channel(ours, theirs);
    }
  }
  return channels;
}

}  // namespace edgert
