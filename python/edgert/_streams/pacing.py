"""Delivers a recording's frames at the times when a camera would."""

import time

from edgert._core import Frame

_DEFAULT_FPS = 30.0
_LONGEST_GAP = 10.0  # Seconds.


class Pacer:
    """Says when a camera would have captured each frame, on the monotonic clock."""

    def __init__(self, fps: float | None) -> None:
        self._period = 1 / (fps or _DEFAULT_FPS)
        self._due: float | None = None
        self._timestamp: float | None = None

    def due(self, frame: Frame) -> float:
        step = self._period
        if frame.timestamp is not None and self._timestamp is not None:
            gap = frame.timestamp - self._timestamp
            # The clock of joined recordings jumps, either way.
            step = gap if 0 < gap <= max(_LONGEST_GAP, step) else step
        self._timestamp = frame.timestamp
        self._due = time.monotonic() if self._due is None else self._due + step
        return self._due
