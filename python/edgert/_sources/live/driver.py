"""What each kind of live source provides, and the one way in which they all wait."""

from __future__ import annotations

import os
import select
import threading
import time
from dataclasses import dataclass
from typing import Protocol

from edgert._core import Frame

_LONGEST_POLL = 3600.0  # Seconds. poll() takes milliseconds in 32 bits.


@dataclass(frozen=True)
class Capture:
    frame: Frame
    captured: float  # On the monotonic clock.
    clock: float | None = None  # The camera's own time, which may start anywhere and may jump.


class Lost(Exception):
    """The source does not deliver, and the message says why. It never holds a password."""


class Refused(Lost):
    """The source is there, but not as it was asked for. Waiting is unlikely to help."""


class Overdue(Exception):
    """A deadline has passed."""


class Interrupted(Exception):
    """The source is being closed."""


class Driver(Protocol):
    """Deadlines are on the monotonic clock. Only one thread calls at a time."""

    fps: float | None
    lost_frames: int  # Those that were skipped or damaged, or that rest on such a frame.

    def connect(self, deadline: float) -> None: ...

    def read(self, deadline: float) -> Capture | None:
        """None at an end that is no fault."""

    def disconnect(self) -> None:
        """Follows each failure of connect() or read()."""

    def close(self) -> None: ...


class Waiter:
    """Waits that another thread, or a signal's handler, can end."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._alarm = os.eventfd(0, os.EFD_CLOEXEC)

    def until_readable(self, descriptor: int, deadline: float) -> None:
        # The clock comes first, or a source that sends only rubbish would never be overdue.
        if time.monotonic() >= deadline or not self._wait(descriptor, deadline):
            raise Overdue

    def sleep(self, seconds: float) -> None:
        self._wait(None, time.monotonic() + seconds)

    def interrupt(self) -> None:
        """Ends this wait and every later one."""
        with self._lock:
            if self._alarm >= 0:
                os.eventfd_write(self._alarm, 1)

    def close(self) -> None:
        with self._lock:
            alarm, self._alarm = self._alarm, -1
            if alarm >= 0:
                os.close(alarm)

    def _wait(self, descriptor: int | None, deadline: float) -> bool:
        watched = select.poll()
        watched.register(self._alarm, select.POLLIN)
        if descriptor is not None:
            watched.register(descriptor, select.POLLIN)
        while True:
            left = min(max(deadline - time.monotonic(), 0), _LONGEST_POLL)
            ready = dict(watched.poll(left * 1e3))
            if self._alarm in ready:
                raise Interrupted
            if ready or time.monotonic() >= deadline:
                return bool(ready)
