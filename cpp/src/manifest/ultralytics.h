// What Ultralytics' exporters say of a model in its metadata.
#pragma once

#include <vector>

#include "edgert/manifest.h"

namespace edgert::ultralytics {

// Empty for another maker's model. Files are often edited and keep their metadata, so it leaves
// out a recipe that the input cannot take, and a head for outputs of another rank. An entry that
// cannot be read is a warning in the log, since the caller may not need it.
Manifest read(const Metadata& metadata, const std::vector<TensorInfo>& inputs,
              const std::vector<TensorInfo>& outputs);

// `metadata` without the entries from which read() would take anything. The licence stays.
Metadata silenced(Metadata metadata);

}  // namespace edgert::ultralytics
