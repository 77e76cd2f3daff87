"""Masks as picture files."""

import io
import re

import numpy as np
from numpy.typing import NDArray

from edgert._files.outputs import FileKind, starts_with

UNSEEN = 255  # The class of pixels that the model did not see.


def _palette() -> bytes:
    colors = np.arange(256)[:, None] * (157, 83, 211) % 256
    colors[UNSEEN] = 255
    return colors.astype(np.uint8).tobytes()


_PALETTE = _palette()
MASK = FileKind("a mask", starts_with(rb"\x89PNG.{33}PLTE" + re.escape(_PALETTE)))


def mask_png(classes: NDArray[np.uint8]) -> memoryview:
    """A palette PNG: its values are the classes, and a viewer shows them in distinct colours."""
    from PIL import Image

    image, buffer = Image.fromarray(classes), io.BytesIO()
    image.putpalette(_PALETTE)
    image.save(buffer, "PNG")
    return buffer.getbuffer()
