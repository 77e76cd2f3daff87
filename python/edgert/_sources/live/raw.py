"""Bare pixels, frame after frame, from standard input, a named pipe or a file.

Rows have no padding. The format is one of edgert's, or FFmpeg's name for it. YUV has the matrix of
untagged video of its size, and limited range, or full range for FFmpeg's `yuvj` names.

A silent live pipe is waited for as long as the time-out and `reconnect` together, and its end is
the source's end. Left-over bytes are an error after the last whole frame, and usually mean a wrong
size.
"""

from __future__ import annotations

import fcntl
import math
import os
import stat
import time
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import Literal

import numpy as np

from edgert._core import _PIXEL_FORMATS, Frame, _plane_shapes, _untagged_matrix
from edgert._errors import InvalidInput
from edgert._sources.live.driver import Capture, Interrupted, Waiter
from edgert._sources.pixels import FFMPEG_FORMATS, resolve_format

_PIPE_BYTES = 1 << 20  # The usual 64 KiB takes dozens of turns to pass one frame.


class RawFrames:
    fps: float | None = None
    lost_frames = 0

    def __init__(
        self, path: Path | None, size: tuple[int, int], format: str, waiter: Waiter
    ) -> None:
        """`path` is None for standard input."""
        self.name = "standard input" if path is None else str(path)
        self._format, self._bits = resolve_format(format)
        if self._format not in _PIXEL_FORMATS:
            raise InvalidInput(
                f"the pixel format is {format!r}, but raw frames must be one of: "
                f"{' '.join(dict.fromkeys([*_PIXEL_FORMATS, *FFMPEG_FORMATS]))}"
            )
        self._range: Literal["full"] | None = "full" if format.startswith("yuvj") else None
        self._matrix = _untagged_matrix(*size)
        self._size = size
        self._bytes = sum(rows * row for rows, row in _plane_shapes(self._format, *size))
        self._waiter = waiter
        self._read_count = 0
        try:
            # Without O_NONBLOCK, opening a named pipe waits for its writer.
            self._file = os.dup(0) if path is None else os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        except OSError as error:
            raise self._fault(str(error.strerror)) from None
        if os.isatty(self._file):
            self.close()
            raise self._fault("it is a terminal; pipe frames into it")
        status = os.fstat(self._file)
        self.is_file = stat.S_ISREG(status.st_mode)
        self.count = status.st_size // self._bytes if self.is_file else None
        with suppress(OSError):
            fcntl.fcntl(self._file, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)

    def frames(self) -> Generator[Frame, None, None]:
        """As a recording, which has no clock and is never late."""
        with suppress(Interrupted):
            while capture := self.read(math.inf):
                yield capture.frame

    def connect(self, deadline: float) -> None:
        pass

    def read(self, deadline: float) -> Capture | None:
        pixels = np.empty(self._bytes, np.uint8)
        filled = 0
        while filled < self._bytes:
            self._waiter.until_readable(self._file, deadline)
            count = os.readv(self._file, [pixels.data[filled:]])
            if count == 0:
                self._check_end(filled)
                return None
            filled += count
        self._read_count += 1
        frame = Frame.from_buffer(
            pixels,
            self._format,
            *self._size,
            bits=self._bits,
            matrix=self._matrix,
            range=self._range,
        )
        return Capture(frame, time.monotonic())

    def disconnect(self) -> None:
        pass

    def close(self) -> None:
        file, self._file = self._file, -1
        if file >= 0:
            os.close(file)

    def _check_end(self, left_over: int) -> None:
        if left_over:
            width, height = self._size
            raise self._fault(
                f"it ends {left_over} bytes into a frame of {self._bytes}, so it is cut off or is "
                f"not {width}x{height} {self._format}; {self._read_count} frames were read"
            )
        if self._read_count == 0:
            raise self._fault("it is empty")

    def _fault(self, why: str) -> InvalidInput:
        return InvalidInput(f"cannot read frames from {self.name}: {why}")
