// A Model's batches, and the proof that the first axis of its outputs is the batch. The names of
// axes prove nothing: exporters call the rows that are left after NMS "batch" too.
#include <algorithm>
#include <limits>
#include <utility>

#include "base/text.h"
#include "edgert/error.h"
#include "edgert/log.h"
#include "runtime/model_impl.h"

namespace edgert {
namespace {

// Keeps a crowd of detections from taking a buffer of hundreds of megabytes.
constexpr std::size_t kMostRegionsInBatch = 16;

// Noise of 128 levels from `darkest`.
Frame trial_frame(int darkest) {
  constexpr int kSide = 32;
  std::vector<std::uint8_t> pixels(std::size_t{kSide} * kSide * 3);
  std::uint32_t state = darkest;
  for (std::uint8_t& pixel : pixels) {
    state = state * 1664525 + 1013904223;
    pixel = darkest + (state >> 25);
  }
  return Frame::from_buffer(pixels.data(), pixels.size(), PixelFormat::kRgb, kSide, kSide).copy();
}

template <typename Item>
std::vector<Item> items_of(const Frame& frame, const std::vector<Region>& regions) {
  std::vector<Item> items;
  items.reserve(regions.size());
  for (const Region& region : regions) items.push_back({&frame, region});
  return items;
}

template <typename Item>
std::vector<Item> items_of(const std::vector<Frame>& frames) {
  std::vector<Item> items;
  items.reserve(frames.size());
  for (const Frame& frame : frames) items.push_back({&frame});
  return items;
}

}  // namespace

bool Model::Impl::passes_batch_trial() const {
  const std::vector<Frame> frames{trial_frame(0), trial_frame(128)};
  // A slot of its own, or the padding of later runs would hold these frames.
  const std::unique_ptr<Slot> slot = new_slot();
  std::vector<BatchRun> alone;
  resize(*slot, batch_for(1));
  for (const Frame& frame : frames) {
    write({&frame}, *slot, 0);
    alone.push_back(infer(*slot, 1));
  }
  resize(*slot, batch_for(2));
  for (int place = 0; place < 2; ++place) write({&frames[place]}, *slot, place);
  const BatchRun together = infer(*slot, 2);
  const auto agrees = [&](int place) {
    return alone[place].has_batch_axis() &&
           nearly_equal(alone[place].item(0), together.item(place));
  };
  return together.has_batch_axis() && agrees(0) && agrees(1);
}

std::optional<std::string> Model::Impl::why_not_batch() const {
  for (const auto& [name, output] : graph_outputs) {
    if (output.size_varies) return concat("the size of ", in_quotes(name), " may vary");
  }
  if (session.inputs().size() > 1) return std::nullopt;  // A trial has no values for the others.
  try {
    if (passes_batch_trial()) return std::nullopt;
    return "two frames together did not give what each gives alone";
  } catch (const ModelError& error) {
    return error.what();
  } catch (const InvalidInput& error) {
    return error.what();
  }
}

void Model::Impl::refuse_batches(const std::string& why) {
  batching_ = Batching::kRefused;
  write_log(LogLevel::kInfo, concat(session.path().string(), " runs one item at a time: ", why));
}

bool Model::Impl::can_batch() {
  if (batch_for(2) < 2) return false;
  if (batching_ == Batching::kUntried) {
    if (const std::optional<std::string> why = why_not_batch()) refuse_batches(*why);
    Batching untried = Batching::kUntried;
    batching_.compare_exchange_strong(untried, Batching::kProven);
  }
  return batching_ == Batching::kProven;
}

void Model::Impl::check_padding(const BatchRun& run) const {
  for (std::size_t i = 0; run.batch > 1 && i < run.outputs.size(); ++i) {
    const auto& [name, tensor] = run.outputs[i];
    const Shape& declared = session.outputs()[i].shape;
    const auto traced = graph_outputs.find(name);
    const bool may_be_chance = traced != graph_outputs.end() && traced->second.size_varies &&
                               (declared.empty() || declared[0] < 0);
    if (!tensor.shape().empty() && tensor.shape()[0] == run.batch && !may_be_chance) continue;
    throw ModelError(concat("the model runs ", run.batch, " frames at once, but its output ",
                            in_quotes(name), ", ", to_string(tensor.shape()),
                            ", need not hold one item for each; export it with a batch of 1"));
  }
}

std::vector<BatchRun> Model::Impl::run(const std::vector<Item>& items, std::size_t most,
                                       const NamedTensors& others) {
  std::vector<BatchRun> runs;
  for (std::size_t done = 0; done < items.size();) {
    const auto left = static_cast<std::int64_t>(items.size() - done);
    const std::int64_t wanted = left > 1 && can_batch() ? left : 1;
    const Loan slot = borrow(batch_for(std::min(wanted, static_cast<std::int64_t>(most))));
    const std::int64_t taken = std::min(wanted, slot->batch);
    for (std::int64_t place = 0; place < taken; ++place) write(items[done + place], *slot, place);
    BatchRun run = infer(*slot, taken, others);
    if (taken > 1 && !run.has_batch_axis()) {
      refuse_batches(concat("an output did not hold one item for each of ", run.batch, " frames"));
      continue;
    }
    check_padding(run);
    runs.push_back(std::move(run));
    done += taken;
  }
  return runs;
}

NamedTensors Model::run_regions(const Frame& frame, const std::vector<Region>& regions,
                                const NamedTensors& inputs) const {
  if (regions.empty()) return no_items(session().outputs(), input());
  return join_runs(impl_->run(items_of<Impl::Item>(frame, regions), regions.size(), inputs),
                   input());
}

NamedTensors Model::run_frames(const std::vector<Frame>& frames, const NamedTensors& inputs) const {
  if (frames.empty()) return no_items(session().outputs(), input());
  return join_runs(impl_->run(items_of<Impl::Item>(frames), frames.size(), inputs), input());
}

std::vector<NamedTensors> Model::run_each(const Frame& frame,
                                          const std::vector<Region>& regions) const {
  return split_runs(impl_->run(items_of<Impl::Item>(frame, regions), kMostRegionsInBatch));
}

std::vector<NamedTensors> Model::run_each(const std::vector<Frame>& frames) const {
  return split_runs(impl_->run(items_of<Impl::Item>(frames), frames.size()));
}

int Model::max_batch() const {
  if (!impl_->can_batch()) return 1;
  const std::int64_t fixed = impl_->fixed_batch();
  return fixed > 0 ? static_cast<int>(fixed) : std::numeric_limits<int>::max();
}

std::vector<std::any> Model::process_batch(const std::vector<Frame>& frames,
                                           const std::vector<TaskContext*>& contexts) {
  const double start = monotonic_seconds();
  std::vector<NamedTensors> outputs = run_each(frames);
  const double seconds = monotonic_seconds() - start;
  std::vector<std::any> values;
  for (std::size_t i = 0; i < frames.size(); ++i) {
    contexts[i]->add_time("batch", seconds);
    contexts[i]->transform = preprocess().transform(frames[i]);
    values.emplace_back(std::move(outputs[i]));
  }
  return values;
}

}  // namespace edgert
