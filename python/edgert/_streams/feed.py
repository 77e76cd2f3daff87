"""The settings with which a source is opened and paced, as one value that pickles."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edgert._core import Task, Trace
from edgert._sources.open import open_source
from edgert._sources.options import OPEN_TIMEOUT, READ_TIMEOUT, Transport
from edgert._sources.source import Source
from edgert._streams.results import Results, stream

if TYPE_CHECKING:
    from edgert.options import ColorMatrix, ColorRange, Policy


@dataclass(frozen=True)
class Feed:
    """The fields are the keywords of `stream` and `open_source`."""

    realtime: bool = False
    policy: Policy | None = None
    fps: float | None = None
    size: tuple[int, int] | None = None
    pixel_format: str | None = None
    live: bool = False
    video_track: int | None = None
    color_matrix: ColorMatrix | None = None
    color_range: ColorRange | None = None
    rotate: int = 0
    transport: Transport | None = None
    open_timeout: float = OPEN_TIMEOUT
    read_timeout: float = READ_TIMEOUT
    reconnect: float = math.inf
    wait: bool = False

    def recording_settings(self) -> dict[str, Any]:
        """The fields that change the frames of a video file."""
        names = ("fps", "video_track", "color_matrix", "color_range", "rotate")
        return {name: getattr(self, name) for name in names}

    def open(self, source: str | Path) -> Source:
        return open_source(
            source,
            size=self.size,
            format=self.pixel_format,
            fps=self.fps,
            live=self.live,
            video_track=self.video_track,
            color_matrix=self.color_matrix,
            color_range=self.color_range,
            rotate=self.rotate,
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
