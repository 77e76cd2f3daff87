"""A copy of a video, with something drawn on each frame. It needs the `video` extra."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageOps

from edgert._core import Frame
from edgert._errors import InvalidInput
from edgert._files.outputs import FileKind, Output
from edgert._files.whole import written_whole
from edgert._outputs.pictures import COMMENT, as_shown

_CONTAINERS = (".mp4", ".mov", ".mkv")
_TIME_BASE = Fraction(1, 90000)
_SMALLEST_SIDE = 480  # Smaller frames are enlarged, so that the marks can be read.
_BT601 = 6  # H.273's code. Without the tag, players would take a large video for BT.709.


def _even_size(frame: Frame | Image.Image, zoom: Fraction) -> tuple[int, int]:
    return 2 * math.ceil(frame.width * zoom / 2), 2 * math.ceil(frame.height * zoom / 2)


class AnnotatedVideo:
    def __init__(self, container: av.container.OutputContainer, fps: float | None) -> None:
        self._container = container
        self._fps = Fraction(fps or 30).limit_denominator(1001)  # For when no clock helps.
        self._stream: av.VideoStream | None = None
        self._ticks: int | None = None
        self._last_time: float | None = None

    def add(self, frame: Frame, time: float, draw: Callable[[Image.Image], None]) -> None:
        """`draw` gets the frame in RGB, as large as fits the size that the first frame settles."""
        enlarged = Fraction(-(-_SMALLEST_SIDE // max(frame.width, frame.height)))
        stream = self._stream or self._open_stream(_even_size(frame, enlarged))
        zoom = min(Fraction(stream.width, frame.width), Fraction(stream.height, frame.height))
        image = as_shown(frame).resize(_even_size(frame, zoom), Image.Resampling.BILINEAR)
        draw(image)
        self.add_picture(image, time)

    def add_picture(self, image: Image.Image, time: float | None) -> None:
        """`image` is RGB. Without a time, it follows the last at the video's rate."""
        even = _even_size(image, Fraction(1))  # As H.264 needs.
        stream = self._stream or self._open_stream(even)
        size = stream.width, stream.height
        image = image.crop((0, 0, *size)) if even == size else ImageOps.pad(image, size)
        picture = av.VideoFrame.from_ndarray(np.asarray(image), "rgb24")
        usual_step = round(1 / self._fps / _TIME_BASE)
        if self._ticks is None:
            self._ticks = 0
        elif time is None or self._last_time is None:
            self._ticks += usual_step
        else:
            # Rounding each step alone would add up, at a rate such as 23.976.
            step = round(time / _TIME_BASE) - round(self._last_time / _TIME_BASE)
            self._ticks += step if step > 0 else usual_step
        self._last_time = time
        picture.pts, picture.time_base = self._ticks, _TIME_BASE
        self._container.mux(stream.encode(picture))

    def flush(self) -> None:
        if self._stream is None:
            raise InvalidInput("there was no frame to write to the annotated video")
        self._container.mux(self._stream.encode())

    def _open_stream(self, size: tuple[int, int]) -> av.VideoStream:
        stream = self._container.add_stream("h264", self._fps, options={"preset": "veryfast"})
        stream.width, stream.height = size
        stream.pix_fmt = "yuv420p"
        stream.codec_context.colorspace = _BT601
        stream.codec_context.time_base = _TIME_BASE
        self._stream = stream
        return stream


def video_output(path: Path) -> Output:
    if path.suffix.lower() not in _CONTAINERS:
        raise InvalidInput(f"cannot write {path}: the name must end in {' or '.join(_CONTAINERS)}")
    return path, FileKind("an annotated video", _is_annotated)


def _is_annotated(path: Path) -> bool:
    # Only these formats, since FFmpeg would follow a playlist to wherever it leads.
    only = {"format_whitelist": "mov,matroska"}
    try:
        with av.open(f"file:{path}", container_options=only, metadata_errors="ignore") as video:
            return COMMENT in video.metadata.values()
    except av.FFmpegError:
        return False


@contextmanager
def annotated_video(path: Path, fps: float | None) -> Iterator[AnnotatedVideo]:
    """The file appears only if the block succeeds."""
    try:
        with written_whole(path) as draft, av.open(f"file:{draft}", "w") as container:
            container.metadata["comment"] = COMMENT
            video = AnnotatedVideo(container, fps)
            yield video
            video.flush()
    except av.FFmpegError as error:
        raise InvalidInput(f"cannot write {path}: {error.strerror}") from error
