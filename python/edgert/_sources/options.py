"""What `open_source` was asked for."""

from __future__ import annotations

import math
import operator
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Literal, TypeAlias

from edgert._core import MAX_SIDE
from edgert._errors import InvalidInput

if TYPE_CHECKING:
    from edgert.options import ColorMatrix, ColorRange

Transport: TypeAlias = Literal["tcp", "udp"]

OPEN_TIMEOUT, READ_TIMEOUT = 10.0, 5.0  # Seconds.
COLOR_MATRICES, COLOR_RANGES = ("bt601", "bt709", "bt2020"), ("limited", "full")


@dataclass(frozen=True, kw_only=True)
class SourceOptions:
    """The keywords of `open_source`. A number that is out of range raises InvalidInput."""

    size: tuple[int, int] | None = None  # Width and height, of a V4L2 camera or of raw frames.
    format: str | None = None  # Likewise, by edgert's name or FFmpeg's.
    fps: float | None = None  # A V4L2 camera's rate, or the one to stamp a recording's frames at.
    live: bool = False  # Raw frames in a pipe come at a camera's pace.
    video_track: int | None = None  # From 0. None is FFmpeg's choice.
    color_matrix: ColorMatrix | None = None  # In place of the source's tag, or of the usual rule.
    color_range: ColorRange | None = None
    transport: Transport | None = None  # For RTSP. None is TCP.
    open_timeout: float = OPEN_TIMEOUT  # Seconds for the first frame of a connection.
    read_timeout: float = READ_TIMEOUT  # Seconds for each later one.
    reconnect: float = math.inf  # Seconds to keep trying a lost source.
    wait: bool = False  # A live source that is not there yet counts as lost.

    def __post_init__(self) -> None:
        if self.fps is not None and not 1e-3 <= self.fps <= 1e4:
            raise InvalidInput(f"fps is {self.fps}, but it must be 0.001 to 10000")
        for name, seconds in (("open", self.open_timeout), ("read", self.read_timeout)):
            if not seconds > 0:
                raise InvalidInput(
                    f"the {name} time-out is {seconds}, but it must be above 0 seconds"
                )
        if self.reconnect is True:
            raise InvalidInput("reconnect is a number of seconds; leave it out to try for ever")
        if not self.reconnect >= 0:
            raise InvalidInput(f"reconnect is {self.reconnect}, but it must be 0 or more seconds")
        if self.size is not None:
            _check_size(self.size)
        track = self.video_track
        if track is not None and not (isinstance(track, Integral) and track >= 0):
            raise InvalidInput(f"the video track is {track!r}, but it must be a number from 0")
        for name, given, known in (
            ("matrix", self.color_matrix, COLOR_MATRICES),
            ("range", self.color_range, COLOR_RANGES),
        ):
            if given is not None and given not in known:
                raise InvalidInput(
                    f"the colour {name} is {given!r}, but it must be one of: {' '.join(known)}"
                )


def _check_size(size: tuple[int, int]) -> None:
    try:
        sides = [operator.index(side) for side in size]
    except TypeError:
        sides = []
    if len(sides) != 2 or not all(1 <= side <= MAX_SIDE for side in sides):
        raise InvalidInput(
            f"the size is {size!r}, but it must be a width and a height of 1 to {MAX_SIDE} pixels"
        )
