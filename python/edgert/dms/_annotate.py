"""An annotated copy of a video: the face's points, the measures and the events."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from edgert._core import Frame, State
from edgert._errors import InvalidInput
from edgert._files import written_whole
from edgert.dms._display import EVENT_COLORS, event_name, readings

_CONTAINERS = (".mp4", ".mov", ".mkv")
_TIME_BASE = Fraction(1, 90000)
_SMALLEST_SIDE = 480  # Smaller frames are enlarged, so that the marks can be read.
_COLORS = {"open": (80, 220, 100), "closed": (255, 70, 70), "unknown": (200, 200, 200)}
_MESH_COLOR = (120, 200, 255, 150)
_AWAY_COLOR = (255, 170, 0)
_NOSE_TIP = 1


class AnnotatedVideo:
    def __init__(self, container: av.container.OutputContainer, fps: float | None) -> None:
        self._container = container
        self._fps = Fraction(fps or 30).limit_denominator(1001)  # For when the clock jumps back.
        self._stream: av.VideoStream | None = None
        self._ticks = 0
        self._last_time: float | None = None

    def add(self, frame: Frame, state: State, time: float) -> None:
        stream = self._stream or self._open_stream(frame)
        picture = av.VideoFrame.from_ndarray(
            np.asarray(_draw(frame, state, (stream.width, stream.height))), "rgb24"
        )
        if self._last_time is not None:
            step = round((time - self._last_time) / _TIME_BASE)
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
    image = Image.fromarray(frame.to_array()).convert("RGB").resize(size, Image.Resampling.BILINEAR)
    pen = ImageDraw.Draw(image, "RGBA")
    unit = max(1.0, min(size) / 400)
    _draw_face(pen, state, np.array(size) / (frame.width, frame.height), round(unit))
    _draw_readings(pen, state, size, unit)
    return image


def _draw_face(pen: ImageDraw.ImageDraw, state: State, zoom: NDArray[Any], width: int) -> None:
    def placed(points: NDArray[np.float32]) -> list[tuple[float, float]]:
        return [(x, y) for x, y in (points[:, :2] * zoom - 0.5).tolist()]

    mesh = placed(state.landmarks)
    for x, y in mesh:
        pen.rectangle((x, y, x + width, y + width), fill=_MESH_COLOR)
    for eye in (state.left_eye, state.right_eye):
        if eye is None:
            continue
        lids = placed(eye.contour)
        pen.line([*lids[:9], *reversed(lids[9:]), lids[0]], _COLORS[state.eyes], width + 1)
        if state.eyes == "open":
            x, y = placed(eye.iris)[0]
            pen.ellipse((x - 2 * width, y - 2 * width, x + 2 * width, y + 2 * width), "white")
    signals = state.signals
    if state.box and None not in (signals["head_yaw"], signals["head_pitch"]):
        # The way that the head points, as the camera sees it.
        length = (state.box[2] - state.box[0]) * zoom[0] * 0.8
        yaw, pitch = (math.radians(signals[name]) for name in ("head_yaw", "head_pitch"))
        x, y = mesh[_NOSE_TIP]
        tip = (x + length * math.sin(yaw) * math.cos(pitch), y - length * math.sin(pitch))
        pen.line([(x, y), tip], _AWAY_COLOR if state.away else "white", 2 * width + 1)


def _draw_readings(
    pen: ImageDraw.ImageDraw, state: State, size: tuple[int, int], unit: float
) -> None:
    """Measures go along the top, and the events that last along the bottom."""
    line, margin = 19 * unit, 8 * unit
    texts = readings(state.face, state)
    pen.rectangle((0, 0, 250 * unit, len(texts) * line + margin), fill=(0, 0, 0, 190))
    for row, text in enumerate(texts):
        color = _COLORS[state.eyes] if row == 0 else "white"
        pen.text((margin, margin / 2 + row * line), text, color, _font(round(15 * unit)))
    for row, event in enumerate(state.active):
        bottom = size[1] - row * 28 * unit
        pen.rectangle((0, bottom - 27 * unit, size[0], bottom), EVENT_COLORS[event.kind])
        seconds = state.signals["timestamp"] - event.start
        text = f"{event_name(event).replace('_', ' ').upper()}   {seconds:.1f} s"
        pen.text((margin, bottom - 25 * unit), text, "white", _font(round(19 * unit)))


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
