"""The thread that reads a source, and submits its frames to a Stream."""

import math
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue

from edgert._core import ForkDetector, Frame, Stream
from edgert._sources.source import CLOSE_SECONDS, Source
from edgert._streams.pacing import Pacer


class Feeder:
    """The caller keeps the stream, the source and `frames`, its iterator, alive.

    The task and the source may both refer back to the caller, and whatever a waiting thread holds
    can never be collected.
    """

    def __init__(
        self, live: Stream, source: Source, frames: Iterator[Frame], *, realtime: bool
    ) -> None:
        self.error: BaseException | None = None  # What ended the source.
        self._stream = live._feeding_handle()
        self._source = weakref.ref(source)
        self._frames = weakref.ref(frames)
        self._borrow = not source.reuses_buffers
        self._is_live = source.live
        self._pacer = Pacer(source.fps) if realtime else None
        self._stopping = False
        # Not an Event: the collector may call stop() on the thread that holds that one's lock.
        self._wake: SimpleQueue[None] = SimpleQueue()
        self._unstarted = threading.Lock()  # Taken by whichever of start and stop comes first.
        self._process = ForkDetector()
        self._thread = threading.Thread(target=self._run, name="edgert-source", daemon=True)

    def start_once(self) -> None:
        if self._unstarted.acquire(blocking=False) and not self._process.forked:
            self._thread.start()

    def stop(self, timeout: float | None) -> None:
        """`timeout` is for the frames in progress."""
        if self._process.forked:
            return
        self._stopping = True
        self._wake.put(None)
        self._unstarted.acquire(blocking=False)
        self._stream.close(0)
        deadline = time.monotonic() + CLOSE_SECONDS
        self._close_source()
        if self._thread.is_alive() and self._thread is not threading.current_thread():
            self._thread.join(deadline - time.monotonic())
        self._stream.close(timeout)

    def _close_source(self) -> None:
        if source := self._source():  # One that was collected has closed itself.
            source.close()

    def _run(self) -> None:
        try:
            try:
                self._feed()
            finally:
                self._close_source()
        except BaseException as error:
            # Closing makes submit() raise, which is no fault of the source's.
            if not self._stopping:
                self.error = error
        finally:
            self._stream.finish()

    def _feed(self) -> None:
        if self._is_live:
            self._stream.watch_silence()
        while taken := self._take():
            frame, captured = taken
            if captured and (early := captured - time.monotonic()) > 0:
                with suppress(Empty):
                    self._wake.get(timeout=early)
            if self._stopping:
                return
            # The reader is known to exist, however long it takes to come back.
            self._stream.submit(frame, borrow=self._borrow, captured=captured, timeout=math.inf)

    def _take(self) -> tuple[Frame, float | None] | None:
        """The next frame, and when it was captured or is due. None at the end."""
        source, frames = self._source(), self._frames()
        asked = time.monotonic()
        if source is None or frames is None or (frame := next(frames, None)) is None:
            return None
        # Waiting for a camera is not decoding.
        self._stream.add_time("decode", time.monotonic() - max(asked, source.captured or 0))
        return frame, self._pacer.due(frame) if self._pacer else source.captured
