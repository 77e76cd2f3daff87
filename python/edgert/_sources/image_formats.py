"""Which files are images, by their names and their first bytes, and the library that opens each."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, cast

from edgert._errors import MissingExtra
from edgert._extras import require

if TYPE_CHECKING:
    from PIL.Image import Image

_IMAGE_KINDS = (
    "apng avif avifs bmp dib gif heic heif hif ico j2c j2k jfi jfif jif jp2 jpc jpe jpeg jpf jpg "
    "jpx mpo pbm pcx pfm pgm pjp pjpeg png pnm ppm psd qoi ras sgi tga tif tiff webp"
)
IMAGE_SUFFIXES = frozenset(f".{kind}" for kind in _IMAGE_KINDS.split())

# Pillow's formats whose signatures are safe to go by. It takes text and video for some others.
_SIGNED_FORMATS = ("JPEG", "PNG", "GIF", "TIFF", "WEBP", "JPEG2000", "BMP", "PPM")
# Cameras and FFmpeg write these one after another, as a video. No next one starts later than this.
_STREAMED_FORMATS, _STREAM_SEARCH_BYTES = ("JPEG", "PNG", "BMP", "PPM", "JPEG2000"), 32 << 20

_HEIC_BRANDS = {b"heic", b"heix", b"heim", b"heis"}
_AVIF_BRANDS = {b"avif", b"avis"}
_HEIF_BRANDS = {b"mif1", b"mif2"}  # Still pictures, in any codec.
_SEQUENCE_BRAND = b"msf1"


def is_image(path: Path) -> bool:
    """By its suffix, or else by what it holds."""
    return path.suffix.lower() in IMAGE_SUFFIXES or is_boxed_image(path) or _is_one_picture(path)


def is_boxed_image(path: Path) -> bool:
    """HEIC and AVIF have the boxes of MP4, so FFmpeg would open one and show a single tile."""
    brands = _brands(path)
    if brands & _AVIF_BRANDS:
        return True
    return bool(brands & (_HEIC_BRANDS | _HEIF_BRANDS)) and _SEQUENCE_BRAND not in brands


def open_image(path: Path) -> Image:
    """Reads the header, and leaves the file open for the pixels."""
    from PIL import Image

    brands = _brands(path)
    if brands & _AVIF_BRANDS or not brands & (_HEIC_BRANDS | _HEIF_BRANDS):
        return Image.open(path)
    try:
        heif = require("pillow_heif", "heic")
    except MissingExtra as error:
        raise MissingExtra(f"cannot read the HEIC image {path}: {error}") from error
    # Registering it would change what Pillow opens for the rest of the program.
    return cast("Image.Image", heif.HeifImageFile(path))


def _brands(path: Path) -> set[bytes]:
    """The specifications that a file of ISO boxes says it follows."""
    if not path.is_file():
        return set()
    with path.open("rb") as file:
        head = file.read(256)
    if head[4:8] != b"ftyp":
        return set()
    return {head[at : at + 4] for at in range(8, min(int.from_bytes(head[:4], "big"), 256), 4)}


def _is_one_picture(path: Path) -> bool:
    from PIL import Image

    if not path.is_file():
        path.stat()  # A link that leads nowhere may have been meant for a folder of images.
        return False
    with path.open("rb") as file:
        signature = file.read(4)
        try:
            kind = Image.open(file, formats=_SIGNED_FORMATS).format
        except Exception:  # Pillow's parsers raise many types.
            return False
        # The file now stands after the header, and so after any thumbnail in it.
        file.seek(max(file.tell(), len(signature)))
        return kind not in _STREAMED_FORMATS or signature not in file.read(_STREAM_SEARCH_BYTES)
