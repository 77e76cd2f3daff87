#pragma once

#include <cstdint>
#include <optional>
#include <tuple>
#include <vector>

#include "preprocess/copier.h"
#include "preprocess/resizer.h"
#include "preprocess/warper.h"
#include "preprocess/worker_pool.h"
#include "preprocess/writer.h"

namespace edgert::preprocess {

Region whole(const Frame& frame);

// The tables and scratch for one kind of frame and one region. One caller uses it at a time.
class Plan {
 public:
  // Everything about a frame that a plan depends on.
  using FrameKind = std::tuple<PixelFormat, int, int, ColorMatrix, ColorRange, int, int, double>;
  static FrameKind kind_of(const Frame& frame);

  // The arguments must outlive the plan.
  Plan(const Recipe& recipe, const Kernels& kernels, const Writer& writer);

  // True if running on such a frame would throw away no other kind's tables.
  bool suits(const FrameKind& kind) const { return !kind_ || kind_ == kind; }

  // Plans again, in the same memory, if the frame's kind or the region has changed.
  void run(const Frame& frame, const std::optional<Region>& region, void* tensor, WorkerPool& pool,
           int threads);

 private:
  using RegionKey = std::optional<std::tuple<double, double, double, double, double, bool>>;

  void prepare(const Frame& frame, const Region& region, Border outside,
               const Placement& placement);
  void write(const Frame& frame, void* tensor, WorkerPool& pool, int threads);
  void run_on_cutout(const Frame& frame, const Region& region, void* tensor, WorkerPool& pool,
                     int threads);

  const Recipe& recipe_;
  const Kernels& kernels_;
  const Writer& writer_;
  std::optional<FrameKind> kind_;
  RegionKey region_;
  Placement placement_;
  Copier copier_;
  Resizer resizer_;
  Warper warper_;
  const Sampler* sampler_ = nullptr;
  std::vector<Scratch> scratch_;
  std::vector<std::uint8_t> cutout_;
};

}  // namespace edgert::preprocess
