// Stands where ONNX Runtime is looked for, and only tells what it would see as it is loaded. So no
// test ever starts the real one with its telemetry on.
#include <stdio.h>
#include <stdlib.h>

__attribute__((constructor)) static void tell(void) {
  const char* value = getenv("ORT_DISABLE_TELEMETRY");
  fprintf(stderr, "loaded with ORT_DISABLE_TELEMETRY=%s\n", value == NULL ? "(unset)" : value);
}
