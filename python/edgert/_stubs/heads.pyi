from typing import final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edgert._stubs.geometry import Transform
from edgert.options import BoxFormat, Layout

@final
class Detection:
    """One object that `boxes` found."""

    @property
    def box(self) -> tuple[float, float, float, float]:
        """x1, y1, x2, y2 in the frame's upright pixels, clipped to the frame."""
    @property
    def score(self) -> float:
        """The model's confidence in it."""
    @property
    def index(self) -> int:
        """The number of its class."""

def topk(scores: ArrayLike, k: int = 5) -> list[tuple[int, float]]:
    """The `k` likeliest classes of one item, best first, as (class, probability).

    Logits go through softmax. A distribution is kept as it is, and so is a lone value.
    """

def mask(output: ArrayLike, transform: Transform, *, layout: Layout = "nchw") -> NDArray[np.uint8]:
    """The class of every pixel of the frame, as (H, W). Those that a crop left out are 255.

    `output` holds one item's scores in `layout`, at any resolution, or else class numbers. One
    channel of scores is cut at 0.5 if it lies within 0 to 1, and otherwise at 0. Raises
    InvalidInput for more than 255 classes.
    """

def boxes(
    output: ArrayLike,
    transform: Transform,
    *,
    format: BoxFormat = "auto",
    min_score: float = 0.25,
    iou: float = 0.45,
    max_boxes: int = 300,
) -> list[Detection]:
    """The detections in one item's output, best first, in the frame's pixels.

    `output` is in the input tensor's pixels: yolov5 is (N, 5 + classes), yolov8 is (4 + classes,
    N), and corners is (N, 6) with x1, y1, x2, y2, score, class. auto goes by the shape, and raises
    InvalidInput for (N, 6), which could be either. A box that overlaps a better one of its class by
    more than `iou` is removed.
    """

def nms(
    boxes: ArrayLike, scores: ArrayLike, iou: float = 0.5, *, classes: ArrayLike | None = None
) -> NDArray[np.int64]:
    """The indices of the boxes that survive non-maximum suppression, best first.

    `boxes` is (N, 4): x1, y1, x2, y2. One that overlaps a better one by more than `iou` is removed.
    With `classes`, only boxes of the same class suppress each other.
    """
