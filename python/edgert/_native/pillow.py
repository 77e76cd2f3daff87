"""Pillow's images as frames, shown as a viewer would show them."""

from __future__ import annotations

import io
from typing import TYPE_CHECKING

import numpy as np

from edgert._core import Frame
from edgert._errors import InvalidInput

if TYPE_CHECKING:
    from PIL.Image import Image

WHITE = (255, 255, 255)


def frame_from_pillow(
    image: Image, background: tuple[int, int, int] | None = WHITE, timestamp: float | None = None
) -> Frame:
    """The image's pixels as they stand; EXIF tags are not applied."""
    if image.mode == "F" or image.mode.startswith("I"):
        return Frame(_deep_gray(image), "gray16", bits=16, timestamp=timestamp)
    if background is not None and image.has_transparency_data:
        image = _over(background, image)
    elif image.mode in ("1", "L", "LA"):
        return Frame(np.asarray(image.convert("L")), "gray", timestamp=timestamp)
    elif image.mode == "CMYK" and image.info.get("icc_profile"):
        image = _by_ink_profile(image)
    elif image.has_transparency_data:
        image = image.convert("RGBA")
    rgb = image if image.mode == "RGB" else image.convert("RGB")
    return Frame(np.asarray(rgb), "rgb", timestamp=timestamp)


def _deep_gray(image: Image) -> np.typing.NDArray[np.uint16]:
    values = np.asarray(image)
    white = 1 if image.mode == "F" else 65535
    if not (values.min() >= 0 and values.max() <= white):
        raise InvalidInput(
            f"the image's values run from {values.min()} to {values.max()}, "
            f"but mode {image.mode} must lie within 0 to {white}"
        )
    return (np.rint(values * 65535) if image.mode == "F" else values).astype(np.uint16)


def _over(background: tuple[int, int, int], image: Image) -> Image:
    from PIL import Image

    return Image.alpha_composite(Image.new("RGBA", image.size, background), image.convert("RGBA"))


def _by_ink_profile(image: Image) -> Image:
    from PIL import ImageCms

    try:
        inks = ImageCms.ImageCmsProfile(io.BytesIO(image.info["icc_profile"]))
        shown = ImageCms.profileToProfile(
            image, inks, ImageCms.createProfile("sRGB"), outputMode="RGB"
        )
    except (OSError, ImageCms.PyCMSError):
        return image  # Viewers ignore a profile that is damaged or is not for inks.
    return shown or image
