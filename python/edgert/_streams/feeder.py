"""The thread that reads a source, and submits its frames to a Stream."""

import math
import threading
import time

from edgert._core import ForkDetector, Stream
from edgert._sources.source import CLOSE_SECONDS, Source
from edgert._streams.pacing import Pacer


class Feeder:
    def __init__(self, live: Stream, source: Source, *, realtime: bool) -> None:
        self.error: BaseException | None = None  # What ended the source.
        self._stream = live
        self._source = source
        self._pacer = Pacer(source.fps) if realtime else None
        self._stopping = threading.Event()
        self._unstarted = threading.Lock()  # Taken by whichever of start and stop comes first.
        self._process = ForkDetector()
        self._thread = threading.Thread(target=self._run, name="edgert-source", daemon=True)

    def start_once(self) -> None:
        if self._unstarted.acquire(blocking=False):
            self._thread.start()

    def stop(self, timeout: float | None) -> None:
        """`timeout` is for the frames in progress."""
        if self._process.forked:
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
        if source.live:
            self._stream.watch_silence()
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
