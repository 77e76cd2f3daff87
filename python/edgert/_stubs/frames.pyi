from collections.abc import Sequence
from os import PathLike
from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL.Image import Image
from typing_extensions import Buffer

from edgert.options import Color, ColorMatrix, ColorRange, PixelFormat

_Path: TypeAlias = str | PathLike[str]  # noqa: PYI047
_Picture: TypeAlias = Frame | Image  # noqa: PYI047

@final
class Frame:
    """A read-only view of a camera's buffer, with its format and colour tags.

    It keeps the buffer alive but does not copy it, so later writes to the buffer show in the frame.
    Use `copy()` to keep a frame whose buffer will be reused.

    Rows may be padded, run bottom-up or be read-only. Each side is 1 to 16384 pixels. An array is
    copied only if the bytes within a row are not adjacent, or if stacked i420 or i422 has padded
    rows. Its shape depends on the format:

    - rgb, bgr: (H, W, 3). rgba, bgra: (H, W, 4), whose alpha is ignored.
    - gray: (H, W). It feeds a colour recipe as three equal channels.
    - gray16: (H, W) of uint16. Values beyond `bits` are white. Deep grey is scaled to 0-255, and
      keeps its fractions of a level.
    - y10p: (H, 5W/4), and y12p: (H, 3W/2). These are V4L2's packed infrared formats.
    - nv12, nv21, i420: (3H/2, W). i422: (2H, W). i444: (3H, W).
    - yuyv, uyvy: (H, W, 2).

    `pixel_aspect` is 0.01 to 100. A 720x576 frame with 64/45 is 1024x576 to recipes, regions and
    results, and its stored pixels are still resampled only once.
    """

    def __init__(
        self,
        array: ArrayLike,
        format: PixelFormat,
        *,
        matrix: ColorMatrix = "bt601",
        range: ColorRange | None = None,
        bits: int | None = None,
        rotation: int = 0,
        pixel_aspect: float = 1.0,
        timestamp: float | None = None,
    ) -> None:
        """A view of one array, shaped as OpenCV holds that format.

        - `array`: uint8, or uint16 for gray16. (H, W, 3) for rgb, (H, W) for gray, (3H/2, W) for
          nv12, (H, W, 2) for yuyv. It is copied if the bytes within a row are not adjacent.
        - `matrix`, `range`: how YUV becomes colour. `range` defaults to limited for YUV only.
        - `bits`: 8 to 16. Required for gray16, and only for it.
        - `rotation`: 0, 90, 180 or 270 degrees clockwise to upright.
        - `pixel_aspect`: a stored pixel's width over its height, before rotation.
        - `timestamp`: the capture time in seconds, on your own clock.

        Raises InvalidInput if the array does not fit the format.
        """
    @staticmethod
    def from_planes(
        planes: Sequence[Any],
        format: PixelFormat,
        *,
        matrix: ColorMatrix = "bt601",
        range: ColorRange | None = None,
        bits: int | None = None,
        rotation: int = 0,
        pixel_aspect: float = 1.0,
        timestamp: float | None = None,
    ) -> Frame:
        """A view of an array for each plane, or of a PyAV frame's `planes`.

        Odd sizes are valid: chroma rounds up. The tags are as for `Frame`. Raises InvalidInput if
        the planes do not fit the format or each other.
        """
    @staticmethod
    def from_buffer(
        buffer: Buffer | NDArray[Any],
        format: PixelFormat,
        width: int,
        height: int,
        *,
        strides: Sequence[int] | None = None,
        offsets: Sequence[int] | None = None,
        matrix: ColorMatrix = "bt601",
        range: ColorRange | None = None,
        bits: int | None = None,
        rotation: int = 0,
        pixel_aspect: float = 1.0,
        timestamp: float | None = None,
    ) -> Frame:
        """A view of contiguous bytes. `width` and `height` are as stored, before rotation.

        `strides` and `offsets` are in bytes, one for each plane. A single stride implies those of
        the chroma, as in V4L2. Without them, rows and planes follow each other with no padding. The
        tags are as for `Frame`. Raises InvalidInput if a row lies outside the buffer.
        """
    @property
    def format(self) -> PixelFormat:
        """How the pixels lie in memory."""
    @property
    def width(self) -> int:
        """As a player shows the picture: with square pixels, and upright."""
    @property
    def height(self) -> int:
        """As a player shows the picture: with square pixels, and upright."""
    @property
    def matrix(self) -> ColorMatrix:
        """How YUV becomes RGB. Other formats ignore it."""
    @property
    def range(self) -> ColorRange:
        """Whether black to white takes all levels, or only 16 to 235."""
    @property
    def bits(self) -> int:
        """The bits of one sample."""
    @property
    def rotation(self) -> int:
        """Degrees clockwise from the stored picture to the upright one: 0, 90, 180 or 270."""
    @property
    def pixel_aspect(self) -> float:
        """A stored pixel's width over its height. Stored rows are shown this many times as long."""
    @property
    def timestamp(self) -> float | None:
        """The capture time in seconds, on the clock of whoever made the frame."""
    @property
    def planes(self) -> tuple[NDArray[Any], ...]:
        """Read-only views of the planes as stored, before rotation. They keep the frame alive."""
    def with_tags(
        self,
        *,
        matrix: ColorMatrix | None = None,
        range: ColorRange | None = None,
        rotation: int | None = None,
        pixel_aspect: float | None = None,
        timestamp: float | None = None,
    ) -> Frame:
        """A view of the same pixels with other tags. None keeps a tag as it is."""
    def copy(self) -> Frame:
        """A frame that owns a copy of the pixels."""
    def to_array(self, color: Color = "rgb") -> NDArray[np.uint8]:
        """The picture as it is shown, as a new array: (H, W, 3), or (H, W) for gray."""
