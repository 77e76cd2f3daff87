from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, TypeAlias, final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edgert._stubs.answers import Detection, _Answer
from edgert._stubs.geometry import Transform
from edgert._stubs.sessions import TensorInfo
from edgert.options import BoxFormat, Layout

_Port: TypeAlias = TensorInfo | tuple[str, Any, Iterable[int | str | None]]

@final
class _Head:
    """One way to read a model's outputs. It needs no device."""

    def __init__(
        self,
        text: str,
        *,
        image: _Port,
        outputs: Iterable[_Port],
        labels: Sequence[str] = (),
        size: tuple[int, int] | None = None,
        last_operators: Mapping[str, str] = {},
    ) -> None:
        """A port is (name, dtype, shape). Raises InvalidInput if the head does not fit."""
    @property
    def kind(self) -> str:
        """The one that was asked for, or else the one that suits the outputs."""
    @property
    def text(self) -> str:
        """The line, with the words that the model's shapes and graph settled."""
    @property
    def output(self) -> str | None:
        """The line's word of this name."""
    @property
    def activation(self) -> str | None:
        """The line's word of this name."""

    def __call__(self, outputs: dict[str, Any], transform: Transform) -> _Answer:
        """The answer in one item's outputs."""

@final
class _Agreement:
    """Counts of two models' findings, which add up over frames. agreement.h defines them."""

    LEAST_KEPT: ClassVar[float]
    """The share of clear answers that must be kept by default."""
    LEAST_KEPT_RESPONSES: ClassVar[float]
    """The same for the responses of tensors."""

    def __init__(self, kept: int = 0, faded: int = 0, risen: int = 0) -> None:
        """For findings of which none is known to be clear."""
    @staticmethod
    def of_answers(reference: _Answer, candidate: _Answer, head: str) -> _Agreement:
        """For one frame. `head` is the reference's line."""
    @staticmethod
    def of_responses(reference: NDArray[Any], candidate: NDArray[Any]) -> list[_Agreement]:
        """For each channel of an output whose meaning is unknown."""
    @property
    def kept(self) -> int:
        """The reference's findings that the candidate has too."""
    @property
    def lost(self) -> int:
        """The reference's clear findings that the candidate lacks."""
    @property
    def added(self) -> int:
        """The candidate's clear findings that the reference lacks."""
    @property
    def faded(self) -> int:
        """As `lost`, for those that are not clear."""
    @property
    def risen(self) -> int:
        """As `added`, for those that are not clear."""
    @property
    def clear(self) -> int:
        """The reference's clear findings."""
    @property
    def found(self) -> int:
        """All the reference's findings."""
    @property
    def overlap(self) -> float:
        """The IoU of those that were kept, summed."""
    @property
    def score_shift(self) -> float:
        """How far their scores have moved, summed."""
    def add(self, more: _Agreement) -> None:
        """Counts another frame in."""
    def faults(self, least_kept: float) -> list[str]:
        """Why the candidate's answers do not hold. Empty if they do."""

def _head_text(text: str, base: str = "") -> str:
    """A head's line, checked, with the words of `base` that it lacks."""

def _answer_fields(answer: _Answer) -> tuple[dict[str, Any], dict[str, Any]]:
    """The answer's fields for a JSON line, and the same unrounded and with its arrays."""

def topk(scores: ArrayLike, k: int = 5) -> list[tuple[int, float]]:
    """The `k` likeliest classes of one item, best first, as (class, probability).

    Values within 0 to 1 are kept, and so is a lone value. 8-bit probabilities are scaled to that
    range. Logits go through softmax.
    """

def mask(
    output: ArrayLike, transform: Transform, *, layout: Layout | None = None
) -> NDArray[np.uint8]:
    """The class of every pixel of the frame, as (H, W). Those that a crop left out are 255.

    `output` holds one item's scores, at any resolution, or else class numbers. Without a `layout`,
    its shape tells where the classes are. One channel of scores is cut at 0.5 if it lies within 0
    to 1, and otherwise at 0. Raises InvalidInput for more than 255 classes.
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
    N), and corners is (N, 6) with x1, y1, x2, y2, score, class; docs/heads.md has the rest. auto
    goes by the shape, and raises InvalidInput if two formats fit. So does a score outside 0 to 1,
    and NaN raises ModelError. A box that overlaps a better one of its class by more than `iou` is
    removed, except in yolov7 and rtdetr, which need no NMS.
    """

def nms(
    boxes: ArrayLike, scores: ArrayLike, iou: float = 0.5, *, classes: ArrayLike | None = None
) -> NDArray[np.int64]:
    """The indices of the boxes that survive non-maximum suppression, best first.

    `boxes` is (N, 4): x1, y1, x2, y2. One that overlaps a better one by more than `iou` is removed.
    With `classes`, only boxes of the same class suppress each other.
    """
