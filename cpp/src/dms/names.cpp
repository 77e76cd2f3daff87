#include "edgert/dms/events.h"

namespace edgert {

EDGERT_ENUM_NAMES(dms::Eyes, "state of the eyes", "unknown", "open", "closed")
EDGERT_ENUM_NAMES(dms::EventKind, "kind of event", "blink", "microsleep", "sleep", "unresponsive",
                  "yawn", "distraction", "short_distraction", "drowsy", "no_driver", "degraded")
EDGERT_ENUM_NAMES(dms::Cause, "cause", "closed", "away", "dark", "blocked", "frozen", "silent",
                  "hidden")

}  // namespace edgert
