"""`edgert.stream`: runs a task over a source, and hands out the results."""

from __future__ import annotations

import math
import weakref
from collections.abc import Callable, Iterator
from itertools import takewhile
from typing import TYPE_CHECKING, Any, Generic

from edgert._core import Frame, Monitor, Result, Stream, StreamStats, Task, Trace, Workers
from edgert._errors import Error, InvalidInput
from edgert._sources.address import Address
from edgert._sources.open import SourceLike, open_source
from edgert._sources.source import Gap, Source
from edgert._streams.feeder import Feeder

if TYPE_CHECKING:
    from typing_extensions import Self, TypeVar

    from edgert.options import Policy

    _Outputs_co = TypeVar("_Outputs_co", covariant=True, default=Any)
else:
    from typing import TypeVar

    _Outputs_co = TypeVar("_Outputs_co", covariant=True)  # It takes a default from Python 3.13.

# How long an exception, a deletion or the end of the process waits for the frames in progress.
_HASTY_SECONDS = 0.5


def stream(
    task: Task[_Outputs_co] | Callable[[Frame], _Outputs_co],
    source: SourceLike,
    *,
    policy: Policy | None = None,
    realtime: bool = False,
    fps: float | None = None,
    max_failures: int | None = 30,
    keep_frames: bool = False,
    workers: Workers | None = None,
    trace: Trace | None = None,
    name: str | None = None,
) -> Results[_Outputs_co]:
    """Runs `task` over whatever `open_source` takes or returns.

    Decoding overlaps the task. `realtime` delivers each frame of a recording at its timestamp, as
    a camera would. The policy defaults to "all", or to "latest" for a live source or `realtime`.
    `fps` is open_source's, and the other keywords are Stream's. While a live source sends nothing,
    a Monitor gives results that are `silent`.

    What cannot be opened raises here. A fault that ends the source later is raised by reading,
    after the last result.
    """
    source = Address.resolve(source) or source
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
            max_failures=max_failures,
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
    return Results(live, opened, realtime=realtime and not opened.live)


class Results(Iterator["Result[_Outputs_co]"], Generic[_Outputs_co]):
    """The results of `edgert.stream`, in order. Dropping or closing it stops the work.

    A method that is running keeps its object alive, as in `self.results = stream(self.method,
    source)`. So when 16 results in a row go unread, the garbage collector is run between two
    frames; the next time takes 32, and so on.
    """

    def __init__(self, live: Stream[_Outputs_co], source: Source, realtime: bool) -> None:
        self.source = source
        self._stream = live
        self._frames = iter(source)
        self._feeder = Feeder(live, source, self._frames, realtime=realtime)
        self._stop_hastily = weakref.finalize(self, self._feeder.stop, _HASTY_SECONDS)
        self._before = self._latest = -math.inf  # The timestamps of the last two results.

    @property
    def stats(self) -> StreamStats:
        """The counts and times at this moment, with decoding as the stage "decode"."""
        return self._stream.stats

    @property
    def gaps(self) -> tuple[Gap, ...]:
        """Those of a live source between the latest result and the one before it."""
        newest_first = reversed(self.source.gaps)
        recent = list(takewhile(lambda gap: gap.end > self._before, newest_first))
        return tuple(gap for gap in reversed(recent) if gap.end <= self._latest)

    @property
    def done(self) -> bool:
        """Whether the source has ended, and every result has been read or dropped."""
        return self._stream.done

    def poll(self, timeout: float | None = 0.0) -> Result[_Outputs_co] | None:
        """The next result, or None if none came in `timeout` seconds or the stream is done."""
        # Starting late keeps a paced source from running ahead of the loop that reads it.
        self._feeder.start_once()
        try:
            result = self._stream.poll(timeout)
        except Error:
            self._end_with_stream()
            raise
        self._note(result)
        return result

    def close(self) -> None:
        """Closes the source, discards what is queued, and waits for the frames in progress."""
        self._stop_hastily.detach()
        self._feeder.stop(None)

    def __next__(self) -> Result[_Outputs_co]:
        result = self.poll(None)
        if result is None:
            raise StopIteration
        return result

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Result[_Outputs_co]:
        from edgert._native.awaiting import next_result

        self._feeder.start_once()
        try:
            result = await next_result(self._stream)
        except StopAsyncIteration:
            result = None
        except Error:
            self._end_with_stream()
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
            self._before = self._latest
            if not result.silent:
                self._latest = result.timestamp
        elif self._stream.done:
            self.close()
            error, self._feeder.error = self._feeder.error, None
            if error is not None:
                raise error

    def _end_with_stream(self) -> None:
        if self._stream.done:  # Or else the error was only the call's.
            self.close()
            self._feeder.error = None  # The same error, as submit() saw it.


Results.__module__ = "edgert"  # Where users import it from.
