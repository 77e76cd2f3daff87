"""`edgert.draw`."""

from __future__ import annotations

import colorsys
import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from PIL import Image, ImageDraw

from edgert._core import Classes, Detection, Detections, Frame, Mask
from edgert._errors import InvalidInput
from edgert._outputs.drawing.captions import Color, caption
from edgert._outputs.masks import UNSEEN
from edgert._outputs.pictures import as_shown

_UNCONFIRMED, _PLAIN = (150, 150, 150), (30, 30, 30)
_GOLDEN_TURN = (math.sqrt(5) - 1) / 2  # Steps of it keep any run of hues far apart.
_TINT = 110  # Of 255.
_VISIBLE = 0.5  # The least score of a point that is drawn.
_FARTHEST = 1 << 16  # Pixels. Pillow's coordinates overflow long before a float does.
# The chains of COCO's 17 points of a person: the face, the arms, the legs and the trunk's sides.
_LIMBS = ((3, 1, 0, 2, 4), (9, 7, 5, 6, 8, 10), (15, 13, 11, 12, 14, 16), (5, 11), (6, 12))


def draw(
    frame: Frame | Image.Image, answer: Classes | Detections | Mask | Sequence[Detection]
) -> Image.Image:
    """A new RGB picture of the frame as it is shown, with a pipeline's answer for it drawn on.

    A box has the colour of its track, or else of its class. Raises InvalidInput for raw outputs,
    and for an answer that belongs to a frame of another size.

    - Detections are boxes, turned if they have an angle, with track, label and score. An
      unconfirmed track is grey. Masks are tints, and keypoints with a score of 0.5 or more are
      dots; 17 of them are joined as COCO's person. A second stage adds its best class to the
      caption, or its own boxes or mask.
    - Classes are a list in the corner.
    - A mask is a tint for each class, and a legend. Class 0 stays clear if it has no label, or is
      called background.

    Each character of a label comes from Pillow's font, or else from one that fontconfig lists or
    that is in ~/.fonts, ~/.local/share/fonts or /usr/share/fonts. One that no font holds is drawn
    as its escape, with a warning. Pillow joins Arabic and Indic letters, and writes from right to
    left, only where the system has FriBiDi (libfribidi0).
    """
    canvas = _Canvas(as_shown(frame))
    if isinstance(answer, Classes):
        canvas.add_legend([(phrases, _PLAIN) for phrases in _named_scores(answer)])
    elif isinstance(answer, Mask):
        canvas.add_legend(canvas.tint_classes(answer))
    elif isinstance(answer, Detections):
        canvas.check_size(answer.frame_size)
        canvas.add_detections(list(answer))
    elif isinstance(answer, Sequence) and all(isinstance(each, Detection) for each in answer):
        canvas.add_detections(answer)
    else:
        raise InvalidInput(
            f"draw needs a Pipeline's Classes, Detections or Mask, but got {type(answer).__name__}"
        )
    return canvas.image


class _Canvas:
    def __init__(self, image: Image.Image) -> None:
        self.image = image
        self._pen = ImageDraw.Draw(image)
        unit = math.sqrt(image.width * image.height) / 500
        self._line, self._font_size = max(1, round(1.6 * unit)), max(10, round(11 * unit))

    def check_size(self, size: tuple[int, ...]) -> None:
        if size != self.image.size:
            raise InvalidInput(
                f"the answer is for a frame of {size[0]}x{size[1]}, but this one is "
                f"{self.image.width}x{self.image.height}; draw it on the frame that it came from"
            )

    def add_legend(self, rows: Sequence[tuple[list[str], Color]]) -> None:
        top = 0
        for phrases, color in rows:
            if top < self.image.height:
                self.image.paste(row := caption(phrases, self._font_size, color), (0, top))
                top += row.height

    def tint_classes(self, mask: Mask) -> list[tuple[list[str], Color]]:
        """Returns a legend. Class 0 is taken for the background, unless its name says otherwise."""
        classes, labels = Image.fromarray(mask.classes), mask.labels or []
        self.check_size(classes.size)
        clear = {UNSEEN} if labels and "background" not in labels[0].lower() else {UNSEEN, 0}
        opacity = classes.point([0 if index in clear else _TINT for index in range(256)])
        classes.putpalette([level for index in range(256) for level in _color(index)])
        self.image.paste(classes.convert("RGB"), mask=opacity)
        return [
            ([_name(index, labels[index] if index < len(labels) else None)], _color(index))
            for index in mask.shares
            if index not in clear
        ]

    def add_detections(self, found: Sequence[Detection]) -> None:
        """In layers, so that no mask hides a box, and no box a caption. The best are on top."""
        worst_first = list(_with_second_stages(found[::-1]))
        for one in worst_first:
            self._tint(one)
        for one in worst_first:
            self._outline(one)
            self._mark_points(one)
        for one in worst_first:
            self._label(one)

    def _tint(self, one: Detection) -> None:
        if (pixels := one.mask) is not None:
            inside = Image.fromarray(pixels.view(np.uint8))
            self.check_size(inside.size)
            if bounds := inside.getbbox():
                opacity = inside.crop(bounds).point([0] + [_TINT] * 255)
                self.image.paste(_color_of(one), bounds, opacity)
        if isinstance(one.then, Mask):
            self.tint_classes(one.then)

    def _outline(self, one: Detection) -> None:
        corners = _corners(one)
        self._pen.line([*corners, *corners[:2]], _color_of(one), self._line, joint="curve")

    def _mark_points(self, one: Detection) -> None:
        if (points := one.keypoints) is None:
            return
        places = {
            number: _pixel(x, y)
            for number, (x, y, score) in enumerate(points.tolist())
            if score >= _VISIBLE and math.isfinite(x + y)
        }
        for chain in _LIMBS if len(points) == 17 else ():
            for ends in pairwise(chain):
                if all(end in places for end in ends):
                    self._pen.line([places[end] for end in ends], _color_of(one), self._line)
        radius = self._line + (len(points) < 50)  # A face's mesh needs room.
        for x, y in places.values():
            self._pen.ellipse((x - radius, y - radius, x + radius, y + radius), _color_of(one))

    def _label(self, one: Detection) -> None:
        """Above the box, or inside it where the picture ends."""
        phrases = [_name(one.index, one.label), f"{one.score:.2f}"]
        if one.track is not None and one.track >= 0:
            phrases.insert(0, f"#{one.track}")
        if isinstance(one.then, Classes):
            phrases += [phrase for best in _named_scores(one.then)[:1] for phrase in ("|", *best)]
        text = caption(phrases, self._font_size, _color_of(one))
        y, x = min((y, x) for x, y in _corners(one))
        left = max(0, min(x - self._line // 2, self.image.width - text.width))
        top = y - text.height if y >= text.height else max(0, y)
        self.image.paste(text, (left, top))


def _with_second_stages(found: Sequence[Detection]) -> Iterator[Detection]:
    for one in found:
        yield one
        if isinstance(one.then, Detections):
            yield from _with_second_stages(list(one.then)[::-1])


def _corners(one: Detection) -> list[tuple[int, int]]:
    """The outermost pixels of the box, clockwise from the one that is its top left unturned."""
    x1, y1, x2, y2 = one.box
    angle = math.radians(one.angle or 0)
    cos, sin = math.cos(angle), math.sin(angle)
    across, down = max(x2 - x1 - 1, 0) / 2, max(y2 - y1 - 1, 0) / 2
    return [
        _pixel((x1 + x2) / 2 + u * cos - v * sin, (y1 + y2) / 2 + u * sin + v * cos)
        for u, v in ((-across, -down), (across, -down), (across, down), (-across, down))
    ]


def _pixel(x: float, y: float) -> tuple[int, int]:
    column, row = (math.floor(max(-_FARTHEST, min(_FARTHEST, each))) for each in (x, y))
    return column, row


def _named_scores(classes: Classes) -> list[list[str]]:
    labels = classes.labels or [""] * len(classes)
    pairs = zip(classes, labels, strict=True)
    return [[_name(index, label), f"{score:.2f}"] for (index, score), label in pairs]


def _name(index: int, label: str | None) -> str:
    return label or f"class {index}"


def _color_of(one: Detection) -> Color:
    if one.track is None:
        return _color(one.index)
    return _color(one.track) if one.track >= 0 else _UNCONFIRMED


def _color(number: int) -> Color:
    levels = colorsys.hsv_to_rgb((0.33 + number * _GOLDEN_TURN) % 1, 0.85, 255)
    red, green, blue = map(round, levels)
    return red, green, blue
