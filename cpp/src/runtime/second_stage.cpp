#include "runtime/second_stage.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "edgert/error.h"

namespace edgert {
namespace {

using OpenPipeline = std::shared_ptr<const Pipeline>;

// Says which of the two models an error is about.
template <typename Work>
auto in_second_stage(const Work& work) {
  constexpr std::string_view kPrefix = "in the second stage, ";
  try {
    return work();
  } catch (const InvalidInput& error) {
    throw InvalidInput(concat(kPrefix, error.what()));
  } catch (const ModelError& error) {
    throw ModelError(concat(kPrefix, error.what()));
  }
}

SessionOptions options_beside(const Session& first, const std::filesystem::path& path) {
  SessionOptions options = first.options();
  options.model_id.reset();
  if (backend_for(path).suffix != first.backend().suffix) {
    options.device.clear();
    options.config.clear();
    options.provider_options.clear();
  }
  return options;
}

Region region_around(const Detection& found, const SecondStage& stage) {
  Region region = found.region();
  // Clipping can leave a box at the frame's edge with no area.
  region.width = std::max(region.width * stage.scale, 1.0);
  region.height = std::max(region.height * stage.scale, 1.0);
  if (stage.square) region.width = region.height = std::max(region.width, region.height);
  return region;
}

}  // namespace

SecondStage open_second_stage(SecondStage stage, const Session& first) {
  constexpr double kSmallestScale = 0.01;
  constexpr double kLargestScale = 50;
  if (!(stage.scale >= kSmallestScale && stage.scale <= kLargestScale)) {
    throw InvalidInput(concat("the second stage's scale is ", stage.scale, ", but it must be ",
                              kSmallestScale, " to ", kLargestScale));
  }
  if (const auto* path = std::get_if<std::filesystem::path>(&stage.pipeline)) {
    stage.pipeline = in_second_stage([&] {
      return std::make_shared<const Pipeline>(Model(*path, {}, options_beside(first, *path)));
    });
  }
  const OpenPipeline& second = std::get<OpenPipeline>(stage.pipeline);
  if (!second) throw InvalidInput("the second stage is null");
  if (second->options().track) {
    throw InvalidInput(
        "the second stage sees regions, which it cannot track; set track on the first");
  }
  second->max_batch();  // Makes its trial now, and not in the middle of the first crowded frame.
  return stage;
}

void run_second_stage(const SecondStage& stage, const Frame& frame, Detections& found) {
  std::vector<Region> regions;
  regions.reserve(found.items.size());
  for (const Detection& each : found.items) regions.push_back(region_around(each, stage));
  std::vector<Answer> answers = in_second_stage(
      [&] { return std::get<OpenPipeline>(stage.pipeline)->run_regions(frame, regions); });
  for (std::size_t i = 0; i < answers.size(); ++i)
    found.items[i].then = std::make_shared<const Answer>(std::move(answers[i]));
  found.has_then = true;
}

}  // namespace edgert
