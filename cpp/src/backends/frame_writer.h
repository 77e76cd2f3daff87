#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "backends/backend.h"
#include "edgert/preprocess.h"

namespace edgert::backends {

// How a Model's frames reach one input: here, as a tensor of the input's own type and shape. A
// backend derives from it to write what its device reads instead. Any thread may call it.
class FrameWriter {
 public:
  FrameWriter(std::size_t input, Preprocess preprocess)
      : input_(input), preprocess_(std::move(preprocess)) {}
  FrameWriter(const FrameWriter&) = delete;
  FrameWriter& operator=(const FrameWriter&) = delete;
  virtual ~FrameWriter() = default;

  // The batch to run when `items` are waiting, if the input's batch is free.
  virtual std::int64_t batch_for(std::int64_t items) const { return items; }

  // A buffer for DeviceRequest::start(). The caller clears it.
  virtual Tensor allocate(DeviceRequest& request, std::int64_t batch) const {
    return request.allocate_input(input_, preprocess_.shape(batch));
  }

  virtual void write(const Frame& frame, const std::optional<Region>& region, const Tensor& buffer,
                     std::int64_t place) const {
    preprocess_.run(frame, buffer, region, place);
  }

 private:
  std::size_t input_;
  Preprocess preprocess_;
};

}  // namespace edgert::backends
