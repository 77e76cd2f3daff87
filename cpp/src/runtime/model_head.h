#pragma once

#include "edgert/pipeline.h"

namespace edgert {

// From the caller's words, then what the model carries, then its graph and its shapes.
Head settle_head(const Model& model, const PipelineOptions& options);

}  // namespace edgert
