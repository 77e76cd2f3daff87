// Choosing a self-test's pictures, and noting what the original model makes of them.
#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "edgert/error.h"
#include "edgert/self_test.h"
#include "runtime/model_head.h"
#include "runtime/self_test_cases.h"

namespace edgert {
namespace self_test {
namespace {

constexpr std::size_t kSamplesOfAChange = 64;  // For each picture.
// Of an output's range. A smaller move would be lost among the steps of 8 bits.
constexpr float kLeastMove = 0.01F;
constexpr int kKeptClasses = 5;
constexpr int kKeptBoxes = 20;
constexpr std::size_t kEnoughFindings = 3;

Stored with_head_of(const Model& model) {
  HeadOptions words = settle_head(model, {}).options();
  const std::vector<TensorInfo>& outputs = model.session().outputs();
  Stored stored;
  for (std::uint32_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].name == words.output) stored.head_output = i;
  }
  words.output.reset();
  words.quant_scale.clear();
  words.zero_point.clear();
  if (words.kind == HeadKind::kTopk) words.k = kKeptClasses;
  if (words.kind == HeadKind::kBoxes) words.max_boxes = kKeptBoxes;
  stored.head = words.text();
  return stored;
}

Case with_picture(const Frame& picture) {
  Case each;
  each.size = {picture.width(), picture.height()};
  for (int plane = 0; plane < plane_count(picture.format()); ++plane) {
    const PlaneSize size = plane_size(picture.format(), plane, picture.width(), picture.height());
    const auto& [data, stride] = picture.planes().at(plane);
    for (int row = 0; row < size.rows; ++row)
      each.pixels.append(data + row * stride, data + row * stride + size.row_bytes);
  }
  return each;
}

// Sure findings show a damaged layer, and colour shows swapped channels. Zero without findings.
double worth_of(const Case& each, const Answer& answer) {
  double findings = std::holds_alternative<NamedTensors>(answer) ? 1 : 0;
  for (std::size_t i = 0; i < std::min(each.findings.size(), kEnoughFindings); ++i)
    findings += std::pow(std::clamp(static_cast<double>(each.findings[i].score), 0.01, 1.0), 2);
  if (const auto* mask = std::get_if<Mask>(&answer))
    findings = static_cast<double>(std::min(mask->shares().size(), kEnoughFindings));
  const std::size_t blocks = each.pixels.size() / 6;
  const auto* cb = reinterpret_cast<const std::uint8_t*>(each.pixels.data()) + 4 * blocks;
  double colour = 0;
  for (std::size_t i = 0; i < blocks; ++i) colour += std::abs(cb[i] - cb[blocks + i]);
  return findings * std::min(0.25 + colour / static_cast<double>(blocks) / 32, 1.0);
}

Recipe changed(Recipe recipe, Change change) {
  if (change == Change::kSwapped && recipe.color != Color::kGray)
    recipe.color = recipe.color == Color::kRgb ? Color::kBgr : Color::kRgb;
  if (change == Change::kHalfScale) recipe.scale /= 2;
  if (change == Change::kDoubleScale) recipe.scale *= 2;
  if (change == Change::kHalfTensor) {
    for (double& deviation : recipe.std) deviation *= 2;
  }
  return recipe;
}

// Zero if a value is not finite, or if there is none.
float range_of(const Tensor& first, const Tensor& second) {
  float low = INFINITY;
  float high = -INFINITY;
  for (const Tensor* tensor : {&first, &second}) {
    for (std::size_t i = 0; i < tensor->size(); ++i) {
      if (!std::isfinite(tensor->floats()[i])) return 0;
      low = std::min(low, tensor->floats()[i]);
      high = std::max(high, tensor->floats()[i]);
    }
  }
  return std::isfinite(high - low) ? high - low : 0;
}

float move_of(const Sample& sample) {
  return std::abs(sample.right - sample.changed) / sample.range;
}

void keep_largest_moves(std::vector<Sample>& samples) {
  if (samples.size() <= kSamplesOfAChange) return;
  const auto kept = samples.begin() + kSamplesOfAChange;
  std::partial_sort(samples.begin(), kept, samples.end(),
                    [](const Sample& a, const Sample& b) { return move_of(a) > move_of(b); });
  samples.erase(kept, samples.end());
}

void add_samples(const Model& model, const Head& head, Case& each) {
  const std::vector<Tensor> right = values_of(model(each.frame()), head);
  for (const Tensor& output : right) each.output_sizes.push_back(output.size());
  Case grey = each;
  std::fill(grey.pixels.begin(), grey.pixels.end(), '\x80');
  for (std::uint32_t number = 0; number < kChangeCount; ++number) {
    const auto change = static_cast<Change>(number);
    ModelOptions options;
    options.recipe = changed(model.preprocess().recipe(), change);
    options.self_test = false;
    const Frame frame = (change == Change::kNoPicture ? grey : each).frame();
    const std::vector<Tensor> wrong = values_of(Model(model.session(), options)(frame), head);
    std::vector<Sample> samples;
    for (std::uint32_t output = 0; output < right.size(); ++output) {
      const float range = range_of(right[output], wrong[output]);
      if (range == 0 || wrong[output].size() != right[output].size()) continue;
      for (std::uint32_t i = 0; i < right[output].size(); ++i) {
        const Sample sample{change, output, i, right[output].floats()[i], wrong[output].floats()[i],
                            range};
        if (move_of(sample) >= kLeastMove) samples.push_back(sample);
      }
      keep_largest_moves(samples);
    }
    each.samples.insert(each.samples.end(), samples.begin(), samples.end());
  }
}

std::vector<Case> best_cases(const Model& model, const Head& head,
                             const std::vector<Frame>& candidates) {
  std::vector<std::pair<double, Case>> ranked;
  for (const Frame& candidate : candidates) {
    Case each = with_picture(self_test_picture(candidate));
    const Answer answer = head(model(each.frame()), model.preprocess().transform(each.frame()));
    keep_answer(answer, each);
    if (const double worth = worth_of(each, answer); worth > 0)
      ranked.emplace_back(worth, std::move(each));
  }
  std::stable_sort(ranked.begin(), ranked.end(),
                   [](const auto& a, const auto& b) { return a.first > b.first; });
  std::vector<Case> best;
  for (std::size_t i = 0; i < std::min(ranked.size(), kMostPictures); ++i)
    best.push_back(std::move(ranked[i].second));
  return best;
}

}  // namespace
}  // namespace self_test

std::string record_self_test(const Model& model, const std::vector<Frame>& candidates) {
  if (model.session().inputs().size() != 1)
    throw InvalidInput("a self-test is for a model whose only input is a picture");
  self_test::Stored stored = self_test::with_head_of(model);
  const Head head = self_test::head_for(model, stored);
  stored.cases = self_test::best_cases(model, head, candidates);
  bool proves_something = !stored.cases.empty() && head.kind() == HeadKind::kBoxes;
  for (self_test::Case& each : stored.cases) {
    self_test::add_samples(model, head, each);
    proves_something |= !each.samples.empty();
  }
  if (!proves_something) {
    throw InvalidInput(concat("the model finds nothing in these ", candidates.size(),
                              " pictures once they are shrunk to ",
                              "about 200x150, so they cannot test it. Check its recipe (",
                              model.preprocess().recipe().text(),
                              "), or give pictures whose subjects are large"));
  }
  // Only a model with hundreds of outputs needs the room.
  while (stored.cases.size() > 1 && stored.text().size() > self_test::kLongestText)
    stored.cases.pop_back();
  return stored.text();
}

}  // namespace edgert
