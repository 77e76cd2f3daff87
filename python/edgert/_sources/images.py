"""Image files, read through Pillow and shown as a viewer would show them."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from edgert._core import MAX_SIDE, Frame
from edgert._errors import InvalidInput, MissingExtra
from edgert._files import PathLike, existing_file
from edgert._native.pillow import WHITE, frame_from_pillow
from edgert._sources.gray_depth import gray_frame, stated_depth
from edgert._sources.image_formats import open_image

if TYPE_CHECKING:
    from PIL.Image import Image

_Colour = tuple[int, int, int]

# Other formats keep previews, layers or gain maps after their picture.
_FORMATS_WITH_FRAMES = ("PNG", "GIF", "WEBP", "AVIF", "TIFF", "HEIF")
_UNTIMED_FRAME_MS = 100  # As browsers show a frame of no duration.
_ORIENTATION, _SUBFILE_TYPE = 274, 254  # Tags of EXIF and TIFF.
_PREVIEW_OR_MASK = 0b101
# By EXIF's orientation, what sets the picture upright.
_TRANSPOSITIONS = {
    2: "FLIP_LEFT_RIGHT",
    3: "ROTATE_180",
    4: "FLIP_TOP_BOTTOM",
    5: "TRANSPOSE",
    6: "ROTATE_270",
    7: "TRANSVERSE",
    8: "ROTATE_90",
}


def read_image(
    path: PathLike,
    *,
    background: _Colour | None = WHITE,
    timestamp: float | None = None,
    bits: int | None = None,
) -> Frame:
    """Reads an image file, upright by its EXIF tag. Of several frames, it gives the first.

    Transparent pixels show `background`. None drops alpha instead, as `convert("RGB")` does.
    `bits` is the sensor's depth, 8 to 16, for a 16-bit grey file that does not state its own.

    Pillow reads JPEG, PNG, GIF, WebP, TIFF, AVIF, JPEG 2000, BMP, PGM and more, up to 179 million
    pixels. HEIC needs the `heic` extra. Palettes are resolved, CMYK goes through its ink profile,
    and 16-bit grey becomes gray16. Grey is scaled by the depth that the file states: PNG's sBIT,
    PGM's largest value, TIFF's BitsPerSample or MaxSampleValue, or JPEG 2000's precision.
    """
    if bits is not None and bits not in range(8, 17):
        raise InvalidInput(f"bits is {bits!r}, but it must be 8 to 16")
    with closing(read_frames(path, background=background, bits=bits)) as frames:
        return next(frames).with_tags(timestamp=timestamp)


def read_frames(
    path: PathLike,
    *,
    background: _Colour | None = WHITE,
    bits: int | None = None,
    timed: bool = False,
) -> Generator[Frame, None, None]:
    """Every frame or page of an image file: one at least. `timed` keeps an animation's times."""
    file = existing_file(path, "image")
    with _naming(file), open_image(file) as image:
        elapsed_ms = 0.0
        frame = None
        for _ in _pages(image):
            frame = _read_page(image, file, background, bits)
            if timed and "duration" in image.info and getattr(image, "is_animated", False):
                frame = frame.with_tags(timestamp=elapsed_ms / 1000)
                elapsed_ms += image.info["duration"] or _UNTIMED_FRAME_MS
            yield frame
        if frame is None:
            raise ValueError("it holds only a preview that can be read; export it as a picture")


def count_frames(file: Path) -> int | None:
    """None if the file is damaged, which reading it will report in its turn."""
    try:
        with _naming(file), open_image(file) as image:
            if image.format == "TIFF":
                return sum(1 for _ in _pages(image))
            frames = getattr(image, "n_frames", 1) if image.format in _FORMATS_WITH_FRAMES else 1
            return max(1, frames - bool(image.info.get("default_image")))
    except InvalidInput:
        return None


@contextmanager
def _naming(file: Path) -> Iterator[None]:
    from PIL import UnidentifiedImageError

    try:
        yield
    except MissingExtra:
        raise
    except UnidentifiedImageError as error:
        raise InvalidInput(f"cannot read the image {file}: it is in no known format") from error
    except Exception as error:  # On a damaged file, Pillow's parsers raise nearly any type.
        why = str(error).strip() or type(error).__name__
        raise InvalidInput(f"cannot read the image {file}: {why}") from error


def _pages(image: Any) -> Iterator[None]:
    """Moves `image` to each picture that it shows, starting with the main one."""
    if image.format not in _FORMATS_WITH_FRAMES:
        yield
        return
    main = image.tell()
    # A GIF or a TIFF is counted by reading it through, and a cut would cost the pages before it.
    is_counted = image.format not in ("GIF", "TIFF")
    for index in sorted(range(image.n_frames), key=main.__ne__) if is_counted else count():
        try:
            image.seek(index)
        except EOFError:
            if is_counted:
                raise
            return
        is_poster = index == 0 and image.info.get("default_image") and image.n_frames > 1
        is_preview = (
            image.format == "TIFF" and image.tag_v2.get(_SUBFILE_TYPE, 0) & _PREVIEW_OR_MASK
        )
        if not is_poster and not is_preview:
            yield


def _read_page(image: Image, file: Path, background: _Colour | None, bits: int | None) -> Frame:
    from PIL.Image import Transpose

    if max(image.size) > MAX_SIDE:
        raise ValueError(
            f"it is {image.width}x{image.height}, but the limit is {MAX_SIDE} pixels a side"
        )
    depth = stated_depth(image, file)
    image.load()  # This sets a TIFF upright, and removes its tag.
    if transposition := _TRANSPOSITIONS.get(_orientation(image)):
        image = image.transpose(Transpose[transposition])
    return gray_frame(image, depth, bits) or frame_from_pillow(image, background)


def _orientation(image: Image) -> int:
    """Only reads. Pillow's `exif_transpose` writes the other tags back, and fails on odd ones."""
    try:
        value = image.getexif().get(_ORIENTATION, 1)
        # It should be one integer, but is also found as a byte, a digit, a fraction or a pair.
        return int(value[0] & 0xF if isinstance(value, bytes) else np.ravel(value)[0])
    except Exception:  # Viewers show a picture whose EXIF is beyond reading.
        return 1
