"""`edgert.stream`: feeds a Stream from a source, on a thread of its own."""

from __future__ import annotations

import math
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from edgert._core import Frame, Result, Stream, StreamStats, Task
from edgert._errors import DeviceError
from edgert._sources import Source, SourceLike, open_source

if TYPE_CHECKING:
    from typing_extensions import Self

_DEFAULT_FPS = 30.0
_LONGEST_GAP = 10.0  # Seconds.
# A caller's iterable may block for ever; closing does not wait for it longer than this.
_CLOSE_SECONDS = 1.0


def stream(
    task: Task | Callable[[Frame], object],
    source: SourceLike,
    *,
    policy: str | None = None,
    realtime: bool = False,
    fps: float | None = None,
    keep_frames: bool = False,
) -> Results:
    """Runs `task` over a video, an image, a folder of images or an iterable of frames.

    Decoding overlaps the task. `realtime` delivers each frame at its timestamp, as a camera would.
    The policy defaults to "all", or to "latest" with `realtime`.
    """
    policy = policy or ("latest" if realtime else "all")
    # The source can wait, so there is no reason to pile up results that may hold whole frames.
    live = Stream(task, policy=policy, keep_frames=keep_frames, max_results=8)
    return Results(live, open_source(source, fps=fps), realtime)


class Results(Iterator[Result]):
    """The results of `edgert.stream`, in order. Dropping or closing it stops the work."""

    def __init__(self, live: Stream, source: Source, realtime: bool) -> None:
        self.source = source
        self._stream = live
        self._feeder = _Feeder(live, source, realtime)
        self._stop = weakref.finalize(self, self._feeder.stop)

    @property
    def stats(self) -> StreamStats:
        return self._stream.stats

    def close(self) -> None:
        self._stop()

    def __next__(self) -> Result:
        # Starting late keeps a paced source from running ahead of the loop that reads it.
        self._feeder.start_once()
        try:
            result = self._stream.poll(None)
        except DeviceError:
            self.close()
            self._feeder.error = None  # The same error, as submit() saw it.
            raise
        if result is not None:
            return result
        self.close()
        error, self._feeder.error = self._feeder.error, None
        raise error or StopIteration

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class _Feeder:
    def __init__(self, live: Stream, source: Source, realtime: bool) -> None:
        self.error: BaseException | None = None
        self._stream = live
        self._source = source
        self._pacer = _Pacer(source.fps or _DEFAULT_FPS) if realtime else None
        self._stopping = threading.Event()
        self._unstarted = threading.Lock()  # Taken by whichever of start and stop comes first.
        self._thread = threading.Thread(target=self._run, name="edgert-source", daemon=True)

    def start_once(self) -> None:
        if self._unstarted.acquire(blocking=False):
            self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._stream.close()
        if self._unstarted.acquire(blocking=False):
            self._source.close()
        elif self._thread.is_alive() and self._thread is not threading.current_thread():
            self._thread.join(_CLOSE_SECONDS)

    def _run(self) -> None:
        try:
            self._feed()
        except BaseException as error:
            # Closing makes submit() raise, which is no fault of the source's.
            if not self._stopping.is_set():
                self.error = error
        finally:
            self._stream.finish()
            self._source.close()

    def _feed(self) -> None:
        asked = time.monotonic()
        for frame in self._source.frames:
            self._stream.add_time("decode", time.monotonic() - asked)
            captured = self._pacer.due(frame) if self._pacer else None
            if self._stopping.wait(captured - time.monotonic() if captured else 0):
                return
            # The reader is known to exist, however long it takes to come back.
            self._stream.submit(
                frame, borrow=not self._source.reuses_buffers, captured=captured, timeout=math.inf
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
