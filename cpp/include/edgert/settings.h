// Options as text, under the names of Python's keywords, for front ends that have only strings.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "edgert/api.h"
#include "edgert/dms/monitor.h"
#include "edgert/pipeline.h"

namespace edgert {

// A flag is true or false. Each `plugins`, `provider_options` or `config` adds one entry, whose
// value is KEY=VALUE. `labels` has a name on each line, and `search_area` is x1,y1,x2,y2.
struct EDGERT_API Setting {
  std::string name;
  std::string value;

  // From NAME=VALUE. Throws InvalidInput.
  static Setting parse(const std::string& text);
};

// These throw InvalidInput for a name that they do not know, or a value of the wrong kind.

// Any member of SessionOptions.
EDGERT_API void set_option(SessionOptions& options, const Setting& setting);

// Those, and head, labels, track, then, then_scale, then_square, preprocess, input, on_device and
// self_test.
EDGERT_API Pipeline open_pipeline(const std::filesystem::path& model,
                                  const std::vector<Setting>& settings);

// Those of a session, and models, search_area, full and every threshold.
EDGERT_API dms::MonitorOptions monitor_options(const std::vector<Setting>& settings);

}  // namespace edgert
