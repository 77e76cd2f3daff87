#include "backends/engine/plan/schedule.h"

#include <algorithm>

namespace edgert::engine {
namespace {

// In floats, for a second-level cache of 512 KB or more.
constexpr std::int64_t kLargeMap = 24 << 10;
constexpr std::int64_t kGroupBudget = 72 << 10;
constexpr int kBandPixels = 48;
constexpr int kLongestGroup = 48;

// A layer, as the scheduler sees it.
struct Stage {
  const Layer* layer;
  std::vector<Read> reads;
  int rows = 1;
  int band = 1;  // The rows of one step, within a group.
  bool large = false;
  std::int64_t footprint = 0;  // Its weights, and the rows that it reads and writes at a time.
};

Stage describe_stage(const Network& network, const Layer& layer) {
  const Buffer& out = network.buffers[layer.output];
  Stage stage{&layer, layer.reads()};
  if (!layer.by_rows()) return stage;
  stage.rows = out.rows();
  stage.band = std::min(stage.rows, (kBandPixels + out.width - 1) / out.width);
  stage.large = out.size / out.images > kLargeMap;
  stage.footprint = layer.weight_count() + std::int64_t{stage.band} * out.width * out.pitch;
  for (const Read& read : stage.reads) {
    if (!read.rows) continue;
    const Buffer& in = network.buffers[read.buffer];
    const Span span = read.rows(out.height / 2);
    stage.large = stage.large || in.size / in.images > kLargeMap;
    stage.footprint += std::int64_t{span.last - span.first - 1} * in.width * in.pitch;
  }
  return stage;
}

// For each end of a group of stages, where the group starts. The cuts fall where the least has to
// be written out whole.
std::vector<int> choose_groups(const Network& network, const std::vector<Stage>& stages) {
  const auto count = static_cast<int>(stages.size());
  std::vector<int> writer(network.buffers.size(), -1);
  std::vector<int> last_reader(network.buffers.size(), -1);
  for (int i = 0; i < count; ++i) {
    writer[stages[i].layer->output] = i;
    for (const Read& read : stages[i].reads) last_reader[read.buffer] = i;
  }
  std::vector<int> starts(count + 1);
  std::vector<std::int64_t> costs(count + 1, INT64_MAX);
  costs[0] = 0;
  for (int end = 1; end <= count; ++end) {
    std::int64_t footprint = 0;
    std::int64_t written = 0;
    int earliest = std::max(0, end - kLongestGroup);
    for (int start = end - 1; start >= earliest; --start) {
      const Stage& stage = stages[start];
      footprint += stage.footprint;
      if (start < end - 1 && (!stage.large || !stages[end - 1].large || footprint > kGroupBudget))
        break;
      const int output = stage.layer->output;
      if (last_reader[output] >= end) written += network.buffers[output].size;
      if (costs[start] + written < costs[end]) {
        costs[end] = costs[start] + written;
        starts[end] = start;
      }
      for (const Read& read : stage.reads) {
        if (!read.rows) earliest = std::max(earliest, writer[read.buffer] + 1);
      }
    }
  }
  return starts;
}

// `missing` counts the rows of each buffer that have not been written.
void interleave(const Network& network, const Stage* first, const Stage* last,
                std::vector<int>& missing, std::vector<Step>& steps) {
  std::vector<bool> fed(last - first);  // By another stage of the group.
  for (const Stage* stage = first; stage != last; ++stage) {
    missing[stage->layer->output] = stage->rows;
    for (const Read& read : stage->reads)
      fed[stage - first] = fed[stage - first] || missing[read.buffer] > 0;
  }
  const auto next_band = [&](const Stage& stage) {
    const int done = stage.rows - missing[stage.layer->output];
    return Span{done, std::min(stage.rows, done + stage.band)};
  };
  const auto is_ready = [&](const Stage& stage) {
    return std::all_of(stage.reads.begin(), stage.reads.end(), [&](const Read& read) {
      const int left = missing[read.buffer];
      return left == 0 || read.rows(next_band(stage).last - 1).last <=
                              network.buffers[read.buffer].rows() - left;
    });
  };
  const auto progress = [&](const Stage& stage) {
    return 1.0 * next_band(stage).first / stage.rows;
  };
  for (;;) {
    // The deepest stage that can go on does, so rows are used up as soon as may be. If none can,
    // the source that is furthest behind makes more.
    const Stage* chosen = nullptr;
    for (const Stage* stage = last; stage-- != first;) {
      if (missing[stage->layer->output] == 0) continue;
      if (!fed[stage - first]) {
        if (chosen == nullptr || progress(*stage) <= progress(*chosen)) chosen = stage;
      } else if (is_ready(*stage)) {
        chosen = stage;
        break;
      }
    }
    if (chosen == nullptr) return;
    steps.push_back({chosen->layer, next_band(*chosen)});
    missing[chosen->layer->output] = chosen->rows - steps.back().rows.last;
  }
}

}  // namespace

std::vector<Step> schedule(const Network& network) {
  std::vector<Stage> stages;
  stages.reserve(network.layers.size());
  for (const auto& layer : network.layers) stages.push_back(describe_stage(network, *layer));
  const std::vector<int> starts = choose_groups(network, stages);
  std::vector<int> ends;
  for (auto end = static_cast<int>(stages.size()); end > 0; end = starts[end]) ends.push_back(end);
  std::vector<int> missing(network.buffers.size());
  std::vector<Step> steps;
  for (auto end = ends.rbegin(); end != ends.rend(); ++end) {
    const Stage* first = stages.data() + starts[*end];
    if (*end - starts[*end] == 1) {
      steps.push_back({first->layer, {0, first->rows}});
    } else {
      interleave(network, first, stages.data() + *end, missing, steps);
    }
  }
  return steps;
}

}  // namespace edgert::engine
