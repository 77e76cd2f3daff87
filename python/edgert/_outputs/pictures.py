"""Frames as pictures, and the files of those that something was drawn on."""

from __future__ import annotations

import io
from pathlib import Path
from typing import TYPE_CHECKING

from edgert._core import Frame
from edgert._errors import InvalidInput
from edgert._files.outputs import FileKind, starts_with
from edgert._native.pillow import frame_from_pillow

if TYPE_CHECKING:
    from PIL.Image import Image

COMMENT = "Annotated by edgert"  # All that tells such a picture or video from a camera's own.
PICTURE_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}
# In both formats, the comment follows a header of a fixed length.
PICTURE = FileKind(
    "an annotated picture",
    starts_with(rb"(\x89PNG.{33}tEXtComment\0|\xff\xd8.{18}\xff\xfe..)" + COMMENT.encode()),
)


def as_shown(picture: Frame | Image) -> Image:
    """A new RGB image: upright, with square pixels, and as a model would see it."""
    from PIL import Image

    if isinstance(picture, Image.Image):
        picture = frame_from_pillow(picture)
    if not isinstance(picture, Frame):
        fix = (
            "a stream's results have theirs only with keep_frames=True"
            if picture is None
            else 'wrap an array as in edgert.Frame(array, "bgr")'
        )
        raise InvalidInput(
            f"a Frame or a Pillow image is needed, but this is {type(picture).__name__}; {fix}"
        )
    return Image.fromarray(picture.to_array())


def picture_bytes(image: Image, name: Path) -> memoryview:
    """In the format that the suffix of `name` stands for."""
    from PIL.PngImagePlugin import PngInfo

    buffer, notes = io.BytesIO(), PngInfo()
    notes.add_text("Comment", COMMENT)
    settings = {"pnginfo": notes, "comment": COMMENT, "quality": 92, "subsampling": 0}
    image.save(buffer, PICTURE_FORMATS[name.suffix.lower()], **settings)
    return buffer.getbuffer()
