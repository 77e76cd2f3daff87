"""Still images, read through Pillow and shown as a viewer would show them."""

from edgert._core import MAX_SIDE, Frame
from edgert._errors import InvalidInput
from edgert._files import PathLike, existing_file
from edgert._native.pillow import WHITE, frame_from_pillow

IMAGE_SUFFIXES = frozenset(
    (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff", ".pgm", ".ppm", ".avif")
)


def read_image(
    path: PathLike,
    *,
    background: tuple[int, int, int] | None = WHITE,
    timestamp: float | None = None,
) -> Frame:
    """Reads an image file, upright by its EXIF tag.

    Transparent pixels show `background`. None drops alpha instead, as `convert("RGB")` does.
    """
    from PIL import Image, ImageOps, UnidentifiedImageError

    file = existing_file(path, "image")
    try:
        with Image.open(file) as image:
            if max(image.size) > MAX_SIDE:
                raise ValueError(
                    f"it is {image.width}x{image.height}, but the limit is {MAX_SIDE} pixels a side"
                )
            ImageOps.exif_transpose(image, in_place=True)
            return frame_from_pillow(image, background, timestamp)
    except UnidentifiedImageError as error:
        raise InvalidInput(f"cannot read the image {file}: it is in no known format") from error
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InvalidInput(f"cannot read the image {file}: {error}") from error
