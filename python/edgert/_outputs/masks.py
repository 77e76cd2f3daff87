"""Masks as picture files."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edgert._files import written_whole

_UNSEEN = 255  # The class of pixels that the model did not see.


def save_mask(classes: NDArray[np.uint8], path: Path) -> None:
    """A palette PNG: its values are the classes, and a viewer shows them in distinct colours."""
    from PIL import Image

    image = Image.fromarray(classes)
    palette = np.arange(256)[:, None] * (157, 83, 211) % 256
    palette[_UNSEEN] = 255
    image.putpalette(palette.astype(np.uint8).tobytes())
    with written_whole(path) as partial:
        image.save(partial)
