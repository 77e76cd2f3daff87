"""An opened source of frames, and what it tells about itself."""

from __future__ import annotations

import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from edgert._core import ForkDetector, Frame, _abandon
from edgert._errors import SourceError
from edgert._sources.options import SourceOptions

if TYPE_CHECKING:
    from typing_extensions import Self

# A caller's iterable may block for ever; closing does not wait for it longer than this.
CLOSE_SECONDS = 1.0
_GAPS_KEPT = 1000


class Gap(NamedTuple):
    """A time without frames, between the timestamps of the frames on either side.

    One that is still open when the source ends, ends with it.
    """

    start: float
    """In seconds, as `end` is."""
    end: float
    reason: str


class Health(NamedTuple):
    """How a live source is doing."""

    connected: bool = False
    fault: str | None = None
    """Why it is not connected."""
    started: float | None = None
    """The Unix time of timestamp 0."""
    gaps: int = 0
    gap_seconds: float = 0.0
    lost_frames: int = 0
    """Those that were skipped or damaged, or that rest on such a frame."""


class HealthRecord:
    """Written by the thread that reads a live source, and read by any."""

    def __init__(self) -> None:
        self.health = Health()
        self.gaps: deque[Gap] = deque(maxlen=_GAPS_KEPT)
        self.fps: float | None = None
        self.captured: float | None = None

    def note_frame(self, captured: float, lost_frames: int) -> None:
        self.captured = captured
        started = self.health.started or time.time() - (time.monotonic() - captured)
        self.health = self.health._replace(
            connected=True, fault=None, started=started, lost_frames=lost_frames
        )

    def note_lost_frames(self, lost_frames: int) -> None:
        self.health = self.health._replace(lost_frames=lost_frames)

    def note_fault(self, reason: str) -> None:
        self.health = self.health._replace(connected=False, fault=reason)

    def note_gap(self, gap: Gap) -> None:
        self.gaps.append(gap)
        self.health = self.health._replace(
            gaps=self.health.gaps + 1, gap_seconds=self.health.gap_seconds + gap.end - gap.start
        )


class Source:
    """What `open_source` returns, to be iterated once. Any thread may close it at any moment.

    A damaged file or folder gives every frame that can be read, and then raises InvalidInput.

    Iterating gives every frame, so a reader that is slower than a camera falls behind.
    """

    def __init__(
        self,
        name: str,
        frames: Iterator[Frame],
        *,
        count: int | None = None,
        fps: float | None = None,
        files: list[Path] | None = None,
        reuses_buffers: bool = False,
        lacks_times: bool = False,
        from_caller: bool = False,
        record: HealthRecord | None = None,
        interrupt: Callable[[], None] = lambda: None,
        release: Callable[[], None] = lambda: None,
    ) -> None:
        self.name = name  # Never with a password.
        self.count = count  # As the source declares it.
        self.files = [] if files is None else files  # For images: the file of each frame so far.
        self.reuses_buffers = reuses_buffers
        self.lacks_times = lacks_times  # A recording whose frames get the time of their reading.
        self._rotate = 0
        self._fps = fps
        self._record = record
        self._cursor = _Cursor(frames, interrupt, release, live=self.live)
        # A finalizer would keep alive all that the caller's iterable refers to, which may be this.
        if not from_caller:
            weakref.finalize(self, self._cursor.close)

    @property
    def live(self) -> bool:
        """Whether frames come at their own pace, so that a slow reader falls behind."""
        return self._record is not None

    @property
    def fps(self) -> float | None:
        """Frames a second, as the source declares or as was asked for. None if unknown."""
        return self._record.fps if self._record else self._fps

    @property
    def health(self) -> Health | None:
        """How a live source is doing at this moment. None for a recording."""
        return self._record.health if self._record else None

    @property
    def gaps(self) -> tuple[Gap, ...]:
        """The latest thousand times without frames, oldest first."""
        return tuple(self._record.gaps) if self._record else ()

    @property
    def captured(self) -> float | None:
        """When the latest frame of a live source was captured, on the monotonic clock."""
        return self._record.captured if self._record else None

    def close(self) -> None:
        """Ends the iteration and any wait in it, and releases the file or the camera."""
        self._cursor.close()

    def __iter__(self) -> Iterator[Frame]:
        with self:
            frames = iter(self._cursor.next, None)
            yield from map(self._turned, frames) if self._rotate else frames

    def _turned(self, frame: Frame) -> Frame:
        return frame.with_tags(rotation=(frame.rotation + self._rotate) % 360)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Source {self.name}>"


# Pickles and reprs name them where users import them from.
Gap.__module__ = Health.__module__ = Source.__module__ = "edgert"


class _Cursor:
    """Keeps closing from pulling a decoder or a descriptor from under the thread that reads."""

    def __init__(
        self,
        frames: Iterator[Frame],
        interrupt: Callable[[], None],
        release: Callable[[], None],
        *,
        live: bool,
    ) -> None:
        self._frames = frames
        self._interrupt = interrupt
        self._release = release
        self._lock = threading.RLock()
        self._process = ForkDetector()
        self._busy = self._closed = self._released = False
        self._reader = self._process if live else None  # The process that has its threads.

    def next(self) -> Frame | None:
        self._reader = self._reader or ForkDetector()
        if self._reader.forked:
            raise SourceError("this source was left behind by fork(); open it in the child process")
        with self._lock:
            self._busy = True
            try:
                return None if self._closed else next(self._frames, None)
            finally:
                self._busy = False

    def close(self) -> None:
        if self._process.forked:  # The end of a forked child must not end the camera.
            _abandon(self)  # Nor free a decoder, which would wait for its threads.
            return
        self._closed = True
        self._interrupt()
        # If the reader is still busy, as it is under a signal's handler, it closes again itself.
        if self._lock.acquire(timeout=CLOSE_SECONDS):
            try:
                if not self._busy and not self._released:
                    self._released = True
                    if isinstance(self._frames, Generator):
                        self._frames.close()
                    self._release()
            finally:
                self._lock.release()


def stamped(frames: Generator[Frame, None, None], fps: float | None) -> Iterator[Frame]:
    """With `fps`, each frame's time is its index over that rate."""

    def restamp(rate: float) -> Generator[Frame, None, None]:
        with closing(frames):
            for index, frame in enumerate(frames):
                yield frame.with_tags(timestamp=index / rate)

    return restamp(fps) if fps else frames


def recolored(
    frames: Generator[Frame, None, None], options: SourceOptions
) -> Generator[Frame, None, None]:
    """With the matrix and range that were asked for. RGB has neither."""
    matrix, range = options.color_matrix, options.color_range

    def retag() -> Generator[Frame, None, None]:
        with closing(frames):
            for frame in frames:
                is_rgb = frame.format.startswith(("rgb", "bgr"))
                yield frame if is_rgb else frame.with_tags(matrix=matrix, range=range)

    return retag() if matrix or range else frames
