"""Draws on a frame what the monitor saw: the face's points, the measures and the events."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from edgert._core import Frame, State, _event_name
from edgert.dms._display import ALERT_COLORS, EVENT_COLORS, alert_name, readings

_COLORS = {"open": (80, 220, 100), "closed": (255, 70, 70), "unknown": (200, 200, 200)}
_MESH_COLOR = (120, 200, 255, 150)
_AWAY_COLOR = (255, 170, 0)
_NOSE_TIP = 1


def draw_state(image: Image.Image, frame: Frame, state: State) -> None:
    """`image` shows `frame`, at any size."""
    pen = ImageDraw.Draw(image, "RGBA")
    unit = max(1.0, min(image.size) / 400)
    _draw_face(pen, state, np.array(image.size) / (frame.width, frame.height), round(unit))
    _draw_readings(pen, state, image.size, unit)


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
    """Measures go along the top, and the alert and the events that last along the bottom."""
    line, margin = 19 * unit, 8 * unit
    texts = readings(state.face, state)
    pen.rectangle((0, 0, 250 * unit, len(texts) * line + margin), fill=(0, 0, 0, 190))
    for row, text in enumerate(texts):
        color = _COLORS[state.eyes] if row == 0 else "white"
        pen.text((margin, margin / 2 + row * line), text, color, _font(round(15 * unit)))
    now = state.signals["timestamp"]
    bars = [
        (
            _event_name(event).replace("_", " ").upper() + f"   {now - event.start:.1f} s",
            EVENT_COLORS[event.kind],
        )
        for event in state.active
    ]
    if state.alert:
        name = alert_name(state.alert)
        bars.append((f"ALERT {state.alert}: {name.upper()}", ALERT_COLORS[name]))
    for row, (text, fill) in enumerate(bars):
        bottom = size[1] - row * 28 * unit
        pen.rectangle((0, bottom - 27 * unit, size[0], bottom), fill)
        pen.text((margin, bottom - 25 * unit), text, "white", _font(round(19 * unit)))


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
