"""A line of text on a coloured ground."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from PIL import Image, ImageDraw

from edgert._outputs.drawing.fonts import runs

Color = tuple[int, int, int]

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f]")
_LONGEST = 60  # Characters of one phrase.
_HEIGHT, _BASELINE, _SPACE = 1.4, 1.05, 0.25  # In font sizes.


def caption(phrases: Sequence[str], size: int, ground: Color) -> Image.Image:
    """Each phrase is laid out alone, so one that runs right to left does not reorder the rest."""
    inks = [_ink(phrase, size) for phrase in phrases]
    left = round(_SPACE * size)
    image = Image.new("RGB", (left + sum(ink.width for ink in inks), inks[0].height), ground)
    red, green, blue = ground
    color = "black" if 0.3 * red + 0.59 * green + 0.11 * blue > 140 else "white"
    for ink in inks:
        image.paste(color, (left, 0), ink)
        left += ink.width
    return image


@lru_cache(1024)
def _ink(phrase: str, size: int) -> Image.Image:
    """Where the phrase covers its ground, with a space after it."""
    line = unicodedata.normalize("NFC", " ".join(_CONTROLS.sub(" ", phrase).split()))
    pieces = runs(line if len(line) <= _LONGEST else f"{line[: _LONGEST - 3]}...", size)
    widths = [font.getlength(text) for text, font in pieces]
    ink = Image.new("L", (math.ceil(sum(widths) + _SPACE * size), round(_HEIGHT * size)))
    pen, left = ImageDraw.Draw(ink), 0.0
    for (text, font), width in zip(pieces, widths, strict=True):
        pen.text((left, round(_BASELINE * size)), text, 255, font, anchor="ls")
        left += width
    return ink
