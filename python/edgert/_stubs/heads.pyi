from typing import final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edgert._stubs.frames import Transform

@final
class Detection:
    @property
    def box(self) -> tuple[float, float, float, float]: ...
    @property
    def score(self) -> float: ...
    @property
    def index(self) -> int: ...

def topk(scores: ArrayLike, k: int = 5) -> list[tuple[int, float]]: ...
def mask(output: ArrayLike, transform: Transform, *, layout: str = "nchw") -> NDArray[np.uint8]: ...
def boxes(
    output: ArrayLike,
    transform: Transform,
    *,
    format: str = "auto",
    min_score: float = 0.25,
    iou: float = 0.45,
    max_boxes: int = 300,
) -> list[Detection]: ...
def nms(
    boxes: ArrayLike, scores: ArrayLike, iou: float = 0.5, *, classes: ArrayLike | None = None
) -> NDArray[np.int64]: ...
