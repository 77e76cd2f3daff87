"""The settings with which a source is opened and paced, as one value that pickles."""

import math
from dataclasses import dataclass
from pathlib import Path

from edgert._core import Task, Trace
from edgert._sources.open import OPEN_TIMEOUT, READ_TIMEOUT, open_source
from edgert._sources.source import Source
from edgert._streams.results import Results, stream


@dataclass(frozen=True)
class Feed:
    """The fields are the keywords of `stream` and `open_source`."""

    realtime: bool = False
    policy: str | None = None
    fps: float | None = None
    size: tuple[int, int] | None = None
    pixel_format: str | None = None
    transport: str | None = None
    open_timeout: float = OPEN_TIMEOUT
    read_timeout: float = READ_TIMEOUT
    reconnect: float = math.inf
    wait: bool = False

    def open(self, source: str | Path) -> Source:
        return open_source(
            source,
            size=self.size,
            format=self.pixel_format,
            fps=self.fps,
            transport=self.transport,
            open_timeout=self.open_timeout,
            read_timeout=self.read_timeout,
            reconnect=self.reconnect,
            wait=self.wait,
        )

    def stream(
        self, task: Task, source: Source, *, keep_frames: bool = False, trace: Trace | None = None
    ) -> Results:
        return stream(
            task,
            source,
            policy=self.policy,
            realtime=self.realtime,
            keep_frames=keep_frames,
            trace=trace,
        )
