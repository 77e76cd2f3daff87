"""Keeps a live source connected, gives its frames one clock, and records the gaps."""

from __future__ import annotations

import logging
import random
import time
from collections import deque
from collections.abc import Generator

from edgert._core import Frame
from edgert._errors import InvalidInput, SourceError
from edgert._sources.live.driver import Capture, Driver, Interrupted, Lost, Overdue, Refused, Waiter
from edgert._sources.options import SourceOptions
from edgert._sources.source import Gap, HealthRecord

_log = logging.getLogger("edgert.source")

# All in seconds.
_FIRST_DELAY, _LONGEST_DELAY = 0.1, 5.0
_CLOCK_SLACK = 2.0  # How much further than ours a camera's clock may step, before it has jumped.
_SMALLEST_STEP = 1e-6
_SHORTEST_PAUSE = 1.0
_PAUSE_IN_STEPS = 4  # So that the rhythm of a slow camera is not a row of gaps.


def _is_pause(seconds: float, usual_step: float) -> bool:
    return seconds > max(_SHORTEST_PAUSE, _PAUSE_IN_STEPS * usual_step)


class Link:
    def __init__(self, name: str, driver: Driver, waiter: Waiter, options: SourceOptions) -> None:
        self.record = HealthRecord()
        self._name = name
        self._driver = driver
        self._waiter = waiter
        self._options = options
        self._first: Capture | None = None
        self._latest: Capture | None = None
        self._timestamp = 0.0
        self._steps: deque[float] = deque(maxlen=2)  # The latest, in seconds.

    def open(self) -> None:
        """One attempt, so that a wrong address or password is known at once."""
        try:
            self._first = self._attempt()
        except Lost as lost:
            raise self._cannot_open(lost) from None

    def frames(self) -> Generator[Frame, None, None]:
        try:
            capture, self._first = self._first or self._persist(None), None
            loss = None
            while capture is not None:
                yield self._stamp(capture, loss)
                capture, loss = self._next_or_open_gap()
        except Interrupted:
            pass

    def _next_or_open_gap(self) -> tuple[Capture | None, str | None]:
        """However the source ends, the silence before that is counted."""
        asked = time.monotonic()
        capture = None
        try:
            capture, loss = self._next()
            return capture, loss
        finally:
            if capture is None:
                self._note_open_gap(time.monotonic() - asked)

    def _note_open_gap(self, waited: float) -> None:
        """`waited` leaves out the time that a slow reader took, which is no fault of the source."""
        assert self._latest
        self.record.note_lost_frames(self._driver.lost_frames)
        fault = self.record.health.fault
        if fault is None and not _is_pause(waited, min(self._steps, default=self._period() or 0)):
            return
        seconds = time.monotonic() - self._latest.captured
        self.record.note_fault(fault := fault or "it fell silent")
        self.record.note_gap(Gap(self._timestamp, self._timestamp + seconds, fault))
        _log.warning("%s ends in a gap of %.1f s: %s", self._name, seconds, fault)

    def _period(self) -> float | None:
        return 1 / self._driver.fps if self._driver.fps else None

    def _next(self) -> tuple[Capture | None, str | None]:
        """With the reason, if the connection was lost before it."""
        timeout = self._options.read_timeout
        try:
            return self._driver.read(time.monotonic() + timeout), None
        except Overdue:
            reason = f"no frame came for {timeout:g} s"
        except Lost as lost:
            reason = str(lost)
        self.record.note_fault(reason)
        self.record.note_lost_frames(self._driver.lost_frames)
        self._driver.disconnect()
        if self._options.reconnect == 0:
            raise SourceError(f"lost {self._name}: {reason}")
        _log.warning("lost %s: %s; reconnecting", self._name, reason)
        return self._persist(reason), reason

    def _attempt(self) -> Capture | None:
        timeout = self._options.open_timeout
        deadline = time.monotonic() + timeout
        try:
            self._driver.connect(deadline)
            capture = self._driver.read(deadline)
        except Overdue:
            self._driver.disconnect()
            raise Lost(f"no frame came within {timeout:g} s") from None
        except Lost:
            self._driver.disconnect()
            raise
        self.record.fps = self._driver.fps
        if capture is not None:
            self.record.note_frame(capture.captured, self._driver.lost_frames)
        return capture

    def _persist(self, loss: str | None) -> Capture | None:
        """Tries until a frame comes. `loss` is None if none has come yet."""
        limit = self._options.reconnect
        deadline = time.monotonic() + limit
        delay = 0.0 if loss is None else _FIRST_DELAY
        while True:
            # The jitter keeps the clients of one recorder from all coming back at once.
            self._waiter.sleep(min(delay * random.uniform(0.8, 1), deadline - time.monotonic()))
            delay = min(max(2 * delay, _FIRST_DELAY), _LONGEST_DELAY)
            try:
                return self._attempt()
            except Lost as lost:
                # A camera that is starting up refuses good requests too, so only the first counts.
                hopeless = loss is None and isinstance(lost, Refused)
                if hopeless or time.monotonic() >= deadline:
                    if loss is None:
                        raise self._cannot_open(lost) from None
                    raise SourceError(
                        f"lost {self._name} ({loss}), and gave up after {limit:g} s: {lost}"
                    ) from None
                level = logging.DEBUG if str(lost) == self.record.health.fault else logging.WARNING
                self.record.note_fault(str(lost))
                _log.log(level, "waiting for %s: %s", self._name, lost)

    def _stamp(self, capture: Capture, loss: str | None) -> Frame:
        before, self._latest = self._latest, capture
        if before is not None:
            step = max(capture.captured - before.captured, _SMALLEST_STEP)
            if loss is None and capture.clock is not None and before.clock is not None:
                own = capture.clock - before.clock
                step = own if 0 < own <= step + _CLOCK_SLACK else step
            usual = self._steps[-1] if self._steps else self._period()
            if loss is None:
                self._steps.append(step)
            start, self._timestamp = self._timestamp, self._timestamp + step
            if loss is not None or (usual is not None and _is_pause(step, usual)):
                self.record.note_gap(Gap(start, self._timestamp, loss or "it paused"))
                _log.warning("%s is back after a gap of %.1f s", self._name, step)
        self.record.note_frame(capture.captured, self._driver.lost_frames)
        return capture.frame.with_tags(timestamp=self._timestamp)

    def _cannot_open(self, lost: Lost) -> Exception:
        kind = InvalidInput if isinstance(lost, Refused) else SourceError
        return kind(f"cannot open {self._name}: {lost}")
