// DETR and its kin, as Hugging Face exports them: logits and a box for each query.
#include <algorithm>
#include <cmath>

#include "edgert/error.h"
#include "heads/formats.h"
#include "heads/values.h"

namespace edgert {
namespace {

// The last class is "nothing".
void add_likeliest(const Decoding& frame, std::int64_t query, Candidates& found) {
  const Table& table = frame.tables[0];
  const float* logits = table.values + query * table.width;
  const float* best = std::max_element(logits, logits + table.width - 1);
  const float highest = std::max(*best, logits[table.width - 1]);
  if (std::exp(*best - highest) < frame.min_score) return;
  double total = 0;
  for (std::int64_t c = 0; c < table.width; ++c) total += std::exp(logits[c] - highest);
  const double score = std::exp(*best - highest) / total;
  if (std::isnan(score)) refuse_nan("boxes");
  if (score >= frame.min_score)
    found.emplace_back(frame.tables[1].centred(query), score, static_cast<int>(best - logits));
}

// Each class is judged alone, so a query may give several.
void add_each_likely(const Decoding& frame, std::int64_t query, Candidates& found) {
  const Table& table = frame.tables[0];
  const double least = std::log(frame.min_score / (1 - frame.min_score));
  for (int c = 0; c < table.width; ++c) {
    if (table.at(query, c) < least) continue;
    found.emplace_back(frame.tables[1].centred(query), sigmoid(table.at(query, c)), c);
  }
}

// Softmax would make sure detections of logits that each say "no" alone. In DETR itself, most
// queries find nothing.
void refuse_lone_logits(const Table& table) {
  constexpr std::int64_t kFewestQueries = 50;
  constexpr float kUnlikely = -1;
  std::int64_t unlikely = 0;
  std::int64_t nothing = 0;
  for (std::int64_t query = 0; query < table.count; ++query) {
    const float* logits = table.values + query * table.width;
    const float best = *std::max_element(logits, logits + table.width - 1);
    if (logits[table.width - 1] >= best) {
      ++nothing;
    } else if (best < kUnlikely) {
      ++unlikely;
    }
  }
  if (table.count < kFewestQueries || 2 * unlikely <= table.count || 4 * nothing > table.count)
    return;
  throw InvalidInput(
      "its last class does not act as \"nothing\"; for RT-DETR and D-FINE, add activation=sigmoid "
      "to the head");
}

}  // namespace

Readings fit_detr(const Clues& clues) {
  Readings readings;
  for (const Reading& pair : scores_with_boxes(clues, 4)) {
    const auto name = [&](int i) { return clues.model.outputs[pair.outputs[i]].name; };
    for (const Activation activation : {Activation::kSoftmax, Activation::kSigmoid}) {
      Reading reading = pair;
      reading.activation = activation;
      const bool has_nothing = activation == Activation::kSoftmax;
      if (name(0).find("logits") != std::string::npos && name(1) == "pred_boxes")
        reading.match = Match::kPlain;
      // The format's name alone means DETR itself, unless the labels say otherwise.
      if (clues.options.format && !has_nothing) reading.match = Match::kIfNamed;
      if (pair.width != kFree) reading.classes = pair.width - (has_nothing ? 1 : 0);
      if (reading.classes.value_or(1) >= 1) readings.push_back(std::move(reading));
    }
  }
  return readings;
}

Candidates decode_detr(const Decoding& frame) {
  const Table& table = frame.tables[0];
  if (std::any_of(table.values, table.values + table.count * table.width,
                  [](float logit) { return !(logit < HUGE_VALF); }))
    refuse_nan("boxes");
  const bool has_nothing = frame.reading.activation == Activation::kSoftmax;
  if (has_nothing) refuse_lone_logits(table);
  const auto add = has_nothing ? add_likeliest : add_each_likely;
  Candidates found;
  for (std::int64_t query = 0; query < table.count; ++query) add(frame, query, found);
  return keep_best(std::move(found), 1, table.count);
}

}  // namespace edgert
