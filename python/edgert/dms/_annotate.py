"""An annotated copy of a video: the face mesh, the eyes and their state."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from edgert._core import Frame, State
from edgert._errors import InvalidInput
from edgert._files import written_whole

_CONTAINERS = (".mp4", ".mov", ".mkv")
_TIME_BASE = Fraction(1, 90000)
_SMALLEST_SIDE = 480  # Smaller frames are enlarged, so that the marks can be read.
_COLORS = {"open": (80, 220, 100), "closed": (255, 70, 70), "unknown": (200, 200, 200)}
_MESH_COLOR = (120, 200, 255)


class AnnotatedVideo:
    def __init__(self, container: av.container.OutputContainer, fps: float | None) -> None:
        self._container = container
        self._timed = fps is not None  # Images without a rate are shown at an even pace.
        self._fps = Fraction(fps or 30).limit_denominator(1001)
        self._stream: av.VideoStream | None = None
        self._ticks = 0
        self._last_time: float | None = None

    def add(self, frame: Frame, state: State, time: float) -> None:
        stream = self._stream or self._open_stream(frame)
        picture = av.VideoFrame.from_ndarray(
            np.asarray(_draw(frame, state, (stream.width, stream.height))), "rgb24"
        )
        if self._last_time is not None:
            step = round((time - self._last_time) / _TIME_BASE) if self._timed else 0
            self._ticks += step if step > 0 else round(1 / self._fps / _TIME_BASE)
        self._last_time = time
        picture.pts, picture.time_base = self._ticks, _TIME_BASE
        self._container.mux(stream.encode(picture))

    def flush(self) -> None:
        if self._stream is None:
            raise InvalidInput("there was no frame to write to the annotated video")
        self._container.mux(self._stream.encode())

    def _open_stream(self, frame: Frame) -> av.VideoStream:
        zoom = -(-_SMALLEST_SIDE // max(frame.width, frame.height))
        stream = self._container.add_stream("h264", self._fps, options={"preset": "veryfast"})
        stream.width, stream.height = (
            -(-side * zoom // 2) * 2 for side in (frame.width, frame.height)
        )
        stream.pix_fmt = "yuv420p"
        stream.codec_context.time_base = _TIME_BASE
        self._stream = stream
        return stream


@contextmanager
def annotated_video(path: Path, fps: float | None) -> Iterator[AnnotatedVideo]:
    """The file appears only if the block succeeds."""
    if path.suffix.lower() not in _CONTAINERS:
        raise InvalidInput(f"cannot write {path}: the name must end in {' or '.join(_CONTAINERS)}")
    try:
        with written_whole(path) as partial, av.open(f"file:{partial}", "w") as container:
            video = AnnotatedVideo(container, fps)
            yield video
            video.flush()
    except av.FFmpegError as error:
        raise InvalidInput(f"cannot write {path}: {error.strerror}") from error


def _draw(frame: Frame, state: State, size: tuple[int, int]) -> Image.Image:
    image = Image.fromarray(frame.to_array()).resize(size, Image.Resampling.BILINEAR)
    zoom = np.array(size) / (frame.width, frame.height)
    pen = ImageDraw.Draw(image)
    color = _COLORS[state.eyes]
    unit = max(1, min(size) // 360)

    def placed(points: NDArray[np.float32]) -> list[tuple[float, float]]:
        return [(x, y) for x, y in (points[:, :2] * zoom - 0.5).tolist()]

    for x, y in placed(state.landmarks):
        pen.rectangle((x, y, x + unit, y + unit), fill=_MESH_COLOR)
    for eye in (state.left_eye, state.right_eye):
        if eye is not None:
            lids = placed(eye.contour)
            pen.line([*lids[:9], *reversed(lids[9:]), lids[0]], fill=color, width=unit + 1)

    text = "no face" if not state.face else f"eyes {state.eyes}"
    if state.openness is not None:
        text += f"   openness {state.openness:.2f}"
    pen.rectangle((0, 0, size[0], 30 * unit), fill="black")
    pen.text((8 * unit, 4 * unit), text, fill=color, font=ImageFont.load_default(18 * unit))
    return image
