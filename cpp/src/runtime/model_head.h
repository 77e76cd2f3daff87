#pragma once

#include "edgert/pipeline.h"

namespace edgert {

// From `words`, then the model's graph and its shapes.
Head open_head(const Model& model, const HeadOptions& words,
               const std::vector<std::string>& labels);

// From the caller's words, then what the model carries, then its graph and its shapes.
Head settle_head(const Model& model, const PipelineOptions& options);

}  // namespace edgert
