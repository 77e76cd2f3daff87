"""The driver monitor: follows one driver, and raises drowsiness and distraction events."""

from edgert._core import (
    Assessment,
    Event,
    EventDetector,
    Eye,
    Monitor,
    State,
    default_models_dir,
    face_parts_inputs,
)
from edgert.dms._assets import fetch_models
from edgert.dms._log import Replayed, replay

__all__ = [
    "Assessment",
    "Event",
    "EventDetector",
    "Eye",
    "Monitor",
    "Replayed",
    "State",
    "default_models_dir",
    "face_parts_inputs",
    "fetch_models",
    "replay",
]
