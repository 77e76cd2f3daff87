from typing import final

import numpy as np
from numpy.typing import ArrayLike, NDArray

@final
class Region:
    """A rectangle of a frame, which may be turned and may reach past the frame's edges.

    Coordinates are upright pixels, with y down and pixel centres at +0.5.
    """

    def __init__(
        self,
        cx: float,
        cy: float,
        width: float,
        height: float,
        angle: float = 0.0,
        mirror: bool = False,
    ) -> None:
        """Raises InvalidInput unless the size is positive and every value within a million."""
    @staticmethod
    def from_box(box: ArrayLike, *, scale: float = 1.0, square: bool = False) -> Region:
        """The box x1, y1, x2, y2, grown about its centre by `scale`.

        `square` first extends its shorter side.
        """
    @property
    def cx(self) -> float:
        """The centre's x, in frame pixels."""
    @property
    def cy(self) -> float:
        """The centre's y, in frame pixels."""
    @property
    def width(self) -> float:
        """In frame pixels, before the region is turned."""
    @property
    def height(self) -> float:
        """In frame pixels, before the region is turned."""
    @property
    def angle(self) -> float:
        """In degrees, clockwise on screen."""
    @property
    def mirror(self) -> bool:
        """Whether the output is flipped left to right."""

@final
class Transform:
    """The affine map between a tensor's coordinates and those of its upright frame.

    It comes from `Preprocess.transform` or `Result.transform`. Pixel centres are at +0.5.
    """

    @property
    def matrix(self) -> NDArray[np.float64]:
        """The (2, 3) matrix that takes a tensor's (x, y, 1) to the frame's (x, y)."""
    @property
    def tensor_size(self) -> tuple[int, int]:
        """Width and height, in pixels."""
    @property
    def frame_size(self) -> tuple[int, int]:
        """Width and height, in upright pixels."""
    def to_frame(self, points: ArrayLike) -> NDArray[np.float64]:
        """Maps (N, 2) points from the tensor to the frame. Another shape raises InvalidInput."""
    def to_tensor(self, points: ArrayLike) -> NDArray[np.float64]:
        """Maps (N, 2) points from the frame to the tensor. Another shape raises InvalidInput."""
    def boxes_to_frame(self, boxes: ArrayLike) -> NDArray[np.float64]:
        """Maps (N, 4) boxes, x1, y1, x2, y2, from the tensor to the frame.

        Each becomes the upright box around its four corners, and is not clipped to the frame.
        """
