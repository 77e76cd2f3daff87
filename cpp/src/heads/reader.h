// What the kinds of head have in common.
#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "edgert/head.h"

namespace edgert {

using Labels = std::vector<std::string>;

// Takes a tensor for each of the outline's outputs, in its order.
// Safe to call from several threads.
using Reader = std::function<Answer(const std::vector<Tensor>&, const Transform&)>;

// Each adds what it settles to `options`. They throw InvalidInput if the model does not fit.
Reader open_topk(const ModelOutline& model, HeadOptions& options, const Labels& labels);
Reader open_mask(const ModelOutline& model, HeadOptions& options, const Labels& labels);
Reader open_boxes(const ModelOutline& model, HeadOptions& options, const Labels& labels);

// Whether the outputs' names or shapes are those that only a detector has.
bool is_plainly_a_detector(const ModelOutline& model, const HeadOptions& options);

// The position of the output that `options` name, or else 0.
std::size_t chosen_output(const ModelOutline& model, const HeadOptions& options);
// Empty if the graph does not say.
std::string_view last_operator(const ModelOutline& model, std::size_t output);
// Where an output of (batch, a, b, c) has its channels, if only one place fits.
std::optional<Layout> layout_of(const Shape& shape, Size input, std::size_t channels);

// A model of one output, for the plain functions.
ModelOutline outline_of(const Tensor& output, Size input);

// A guess that the first frame to bear on it makes for all later ones. Guess{} stands for none.
template <typename Guess>
class Settled {
 public:
  // The guess that holds, which is `seen` if there was none.
  Guess settle(Guess seen) {
    Guess held{};
    return guess_.compare_exchange_strong(held, seen) ? seen : held;
  }

 private:
  std::atomic<Guess> guess_{};
};

}  // namespace edgert
