"""`edgert.stream`: feeds a Stream from a source, on a thread of its own."""

from __future__ import annotations

import math
import os
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from itertools import takewhile
from typing import TYPE_CHECKING

from edgert._core import Frame, Monitor, Result, Stream, StreamStats, Task, Trace, Workers
from edgert._errors import DeviceError, InvalidInput
from edgert._sources.address import Address
from edgert._sources.open import SourceLike, open_source
from edgert._sources.source import CLOSE_SECONDS, Gap, Source

if TYPE_CHECKING:
    from typing_extensions import Self

_DEFAULT_FPS = 30.0
_LONGEST_GAP = 10.0  # Seconds.
# How long an exception, a deletion or the end of the process waits for the frames in progress.
_HASTY_SECONDS = 0.5


def stream(
    task: Task | Callable[[Frame], object],
    source: SourceLike,
    *,
    policy: str | None = None,
    realtime: bool = False,
    fps: float | None = None,
    keep_frames: bool = False,
    workers: Workers | None = None,
    trace: Trace | None = None,
    name: str | None = None,
) -> Results:
    """Runs `task` over whatever `open_source` takes or returns.

    Decoding overlaps the task. `realtime` delivers each frame of a recording at its timestamp, as
    a camera would. The policy defaults to "all", or to "latest" for a live source or `realtime`.
    `workers`, `trace` and `name` are Stream's.
    """
    source = Address.find(source) or source
    opened = open_source(source, fps=fps)
    try:
        if isinstance(task, Monitor) and opened.lacks_times:
            raise InvalidInput(
                f"{opened.name} has no capture times, which the monitor's events rest on; "
                "give its frame rate (--fps, or fps=)"
            )
        live = Stream(
            task,
            policy=policy or ("latest" if realtime or opened.live else "all"),
            keep_frames=keep_frames,
            max_results=8,  # There is no reason to pile up results that may hold whole frames.
            workers=workers,
            trace=trace,
            name=name or (opened.name if opened.live else None),
        )
    except BaseException:
        if opened is not source:
            opened.close()
        raise
    return Results(live, opened, realtime and not opened.live)


class Results(Iterator[Result]):
    """The results of `edgert.stream`, in order. Dropping or closing it stops the work."""

    def __init__(self, live: Stream, source: Source, realtime: bool) -> None:
        self.source = source
        self._stream = live
        self._feeder = _Feeder(live, source, realtime)
        self._stop_hastily = weakref.finalize(self, self._feeder.stop, _HASTY_SECONDS)
        self._before = self._latest = -math.inf  # The timestamps of the last two results.

    @property
    def stats(self) -> StreamStats:
        return self._stream.stats

    @property
    def gaps(self) -> tuple[Gap, ...]:
        """Those of a live source between the latest result and the one before it."""
        newest_first = reversed(self.source.gaps)
        recent = list(takewhile(lambda gap: gap.end > self._before, newest_first))
        return tuple(gap for gap in reversed(recent) if gap.end <= self._latest)

    @property
    def done(self) -> bool:
        return self._stream.done

    def poll(self, timeout: float | None = 0.0) -> Result | None:
        """The next result, or None if none came in `timeout` seconds or the stream is done."""
        # Starting late keeps a paced source from running ahead of the loop that reads it.
        self._feeder.start_once()
        try:
            result = self._stream.poll(timeout)
        except DeviceError:
            self._end_with_device()
            raise
        self._note(result)
        return result

    def close(self) -> None:
        self._stop_hastily.detach()
        self._feeder.stop(None)

    def __next__(self) -> Result:
        result = self.poll(None)
        if result is None:
            raise StopIteration
        return result

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Result:
        from edgert._native.awaiting import next_result

        self._feeder.start_once()
        try:
            result = await next_result(self._stream)
        except StopAsyncIteration:
            result = None
        except DeviceError:
            self._end_with_device()
            raise
        self._note(result)
        if result is None:
            raise StopAsyncIteration
        return result

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self.close()
        else:
            self._stop_hastily()

    def _note(self, result: Result | None) -> None:
        """After the last result, raises what ended the source."""
        if result is not None:
            self._before, self._latest = self._latest, result.timestamp
        elif self._stream.done:
            self.close()
            error, self._feeder.error = self._feeder.error, None
            if error is not None:
                raise error

    def _end_with_device(self) -> None:
        self.close()
        self._feeder.error = None  # The same error, as submit() saw it.


class _Feeder:
    def __init__(self, live: Stream, source: Source, realtime: bool) -> None:
        self.error: BaseException | None = None
        self._stream = live
        self._source = source
        self._pacer = _Pacer(source.fps or _DEFAULT_FPS) if realtime else None
        self._stopping = threading.Event()
        self._unstarted = threading.Lock()  # Taken by whichever of start and stop comes first.
        self._process = os.getpid()
        self._thread = threading.Thread(target=self._run, name="edgert-source", daemon=True)

    def start_once(self) -> None:
        if self._unstarted.acquire(blocking=False):
            self._thread.start()

    def stop(self, timeout: float | None) -> None:
        """`timeout` is for the frames in progress."""
        if os.getpid() != self._process:
            return
        self._stopping.set()
        self._unstarted.acquire(blocking=False)
        self._stream.close(0)
        deadline = time.monotonic() + CLOSE_SECONDS
        self._source.close()
        if self._thread.is_alive() and self._thread is not threading.current_thread():
            self._thread.join(deadline - time.monotonic())
        self._stream.close(timeout)

    def _run(self) -> None:
        try:
            with self._source:
                self._feed()
        except BaseException as error:
            # Closing makes submit() raise, which is no fault of the source's.
            if not self._stopping.is_set():
                self.error = error
        finally:
            self._stream.finish()

    def _feed(self) -> None:
        source = self._source
        asked = time.monotonic()
        for frame in source:
            # Waiting for a camera is not decoding.
            self._stream.add_time("decode", time.monotonic() - max(asked, source.captured or 0))
            captured = self._pacer.due(frame) if self._pacer else source.captured
            if self._stopping.wait(captured - time.monotonic() if captured else 0):
                return
            # The reader is known to exist, however long it takes to come back.
            self._stream.submit(
                frame, borrow=not source.reuses_buffers, captured=captured, timeout=math.inf
            )
            asked = time.monotonic()


class _Pacer:
    """Says when a camera would have captured each frame, on the monotonic clock."""

    def __init__(self, fps: float) -> None:
        self._period = 1 / fps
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
