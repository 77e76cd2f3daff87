#pragma once

namespace edgert::ort {

// Sets ORT_DISABLE_TELEMETRY=1, unless the variable is set. ONNX Runtime reports its start-up
// before any call can stop it, so this must come before its library is loaded. Other threads may
// read the environment meanwhile. For one thread at a time.
void disable_telemetry();

}  // namespace edgert::ort
