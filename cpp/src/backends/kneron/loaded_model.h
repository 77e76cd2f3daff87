#pragma once

#include <memory>

#include "backends/kneron/dongle.h"
#include "backends/kneron/input_layout.h"
#include "backends/kneron/output_order.h"
#include "backends/source_names.h"

namespace edgert::kneron {

// One model of the NEF on a dongle, with the names, order and shapes of its source.
class LoadedModel {
 public:
  // Throws InvalidInput for a wrong id, and ModelError.
  LoadedModel(std::shared_ptr<Dongle> dongle, std::optional<std::uint32_t> id,
              const std::vector<StoredModel>& sidecar);

  Dongle& dongle() const { return *dongle_; }
  const NefModel& described() const { return model_; }
  const backends::ModelInfo& info() const { return info_; }

  // `input` is an index into info().inputs.
  std::size_t device_index(std::size_t input) const { return order_.inputs[input]; }
  const Node& node(std::size_t input) const { return model_.inputs[device_index(input)]; }
  // Throws ModelError if only the dongle can make the layout.
  const InputLayout& layout(std::size_t input) const;
  // Throws ModelError if the dongle has no room for an input of so many bytes.
  void check_fits(std::int64_t bytes) const;

  std::vector<Tensor> outputs(std::uint8_t* raw) const;

 private:
  void plan_input(std::size_t input);

  const std::shared_ptr<Dongle> dongle_;
  const NefModel& model_;
  backends::ModelInfo info_;
  backends::DeviceOrder order_;
  std::vector<std::optional<InputLayout>> layouts_;
  std::vector<OutputOrder> outputs_;
};

}  // namespace edgert::kneron
