// Running another pipeline on the region of each detection.
#pragma once

#include "edgert/pipeline.h"

namespace edgert {

// `stage`, checked, and with its file opened beside `first`.
SecondStage open_second_stage(SecondStage stage, const Session& first);

// Fills in each detection's `then`. `stage` has been opened.
void run_second_stage(const SecondStage& stage, const Frame& frame, Detections& found);

}  // namespace edgert
