#include "runtime/model_head.h"

#include <string>
#include <vector>

#include "edgert/error.h"

namespace edgert {
namespace {

ModelOutline outline_of_model(const Model& model) {
  const Recipe& recipe = model.preprocess().recipe();
  ModelOutline outline;
  outline.image = model.input();
  outline.image_size = {recipe.width.value(), recipe.height.value()};
  outline.outputs = model.session().outputs();
  for (const auto& [name, traced] : model.graph_outputs())
    outline.last_operators[name] = traced.last_operator;
  return outline;
}

// The scale and zero point of each output, if the graph leaves any of them quantized.
HeadOptions words_of_graph(const Model& model) {
  HeadOptions words;
  bool has_any = false;
  for (const TensorInfo& output : model.session().outputs()) {
    const auto traced = model.graph_outputs().find(output.name);
    const bool is_quantized = traced != model.graph_outputs().end() && traced->second.quantization;
    const Quantization steps = is_quantized ? *traced->second.quantization : Quantization();
    words.quant_scale.push_back(steps.scale);
    words.zero_point.push_back(steps.zero_point);
    has_any |= is_quantized;
  }
  return has_any ? words : HeadOptions();
}

}  // namespace

Head open_head(const Model& model, const HeadOptions& words,
               const std::vector<std::string>& labels) {
  return Head(outline_of_model(model),
              words.quant_scale.empty() ? words.over(words_of_graph(model)) : words, labels);
}

Head settle_head(const Model& model, const PipelineOptions& options) {
  Manifest given;
  given.head = options.head;
  const Manifest carried = model.session().manifest().updated(given);
  Head head =
      open_head(model, HeadOptions::parse(carried.head), options.labels.value_or(carried.labels));
  if (head.kind() == HeadKind::kRaw && options.labels && !options.labels->empty())
    throw InvalidInput("labels need the head topk, boxes or mask, but the head is raw");
  return head;
}

}  // namespace edgert
