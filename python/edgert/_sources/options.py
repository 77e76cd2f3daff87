"""What `open_source` was asked for."""

import math
import operator
from dataclasses import dataclass
from typing import Literal, TypeAlias

from edgert._core import MAX_SIDE
from edgert._errors import InvalidInput

Transport: TypeAlias = Literal["tcp", "udp"]

OPEN_TIMEOUT, READ_TIMEOUT = 10.0, 5.0  # Seconds.


@dataclass(frozen=True, kw_only=True)
class SourceOptions:
    """The keywords of `open_source`. A number that is out of range raises InvalidInput."""

    size: tuple[int, int] | None = None  # Width and height, of a V4L2 camera or of raw frames.
    format: str | None = None  # Likewise, by edgert's name or FFmpeg's.
    fps: float | None = None  # A V4L2 camera's rate, or the one to stamp a recording's frames at.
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


def _check_size(size: tuple[int, int]) -> None:
    try:
        sides = [operator.index(side) for side in size]
    except TypeError:
        sides = []
    if len(sides) != 2 or not all(1 <= side <= MAX_SIDE for side in sides):
        raise InvalidInput(
            f"the size is {size!r}, but it must be a width and a height of 1 to {MAX_SIDE} pixels"
        )
