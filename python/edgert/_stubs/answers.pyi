from collections.abc import Iterator
from typing import Any, TypeAlias, final, overload

import numpy as np
from numpy.typing import NDArray

from edgert._stubs.geometry import Region

_Answer: TypeAlias = Classes | Detections | Mask | dict[str, NDArray[Any]]  # noqa: PYI047

@final
class Classes:
    """The likeliest classes, best first. As a sequence, it holds (class, score), like `topk`."""

    @property
    def classes(self) -> NDArray[np.int64]:
        """Their numbers, as (K,)."""
    @property
    def scores(self) -> NDArray[np.float32]:
        """Their probabilities, as (K,)."""
    @property
    def labels(self) -> list[str] | None:
        """Their names, or None if the model has no labels."""

    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[tuple[int, float]]: ...
    @overload
    def __getitem__(self, index: int, /) -> tuple[int, float]: ...
    @overload
    def __getitem__(self, index: slice, /) -> Classes: ...

@final
class Detection:
    """One object that a detector found, in the frame's upright pixels."""

    @property
    def box(self) -> tuple[float, float, float, float]:
        """x1, y1, x2, y2, clipped to the frame. With an `angle`: before it is turned, unclipped."""
    @property
    def score(self) -> float:
        """The model's confidence in it."""
    @property
    def index(self) -> int:
        """The number of its class."""
    @property
    def label(self) -> str | None:
        """The name of its class, or None if the model has no labels."""
    @property
    def keypoints(self) -> NDArray[np.float32] | None:
        """(K, 3): x, y and a score, which is 1 if the model gives none."""
    @property
    def angle(self) -> float | None:
        """The degrees by which `box` is turned about its centre, clockwise on screen."""
    @property
    def region(self) -> Region:
        """The box with its angle."""
    @property
    def mask(self) -> NDArray[np.bool_] | None:
        """Its pixels, as (H, W) of the frame. They are worked out when first read."""
    @property
    def track(self) -> int | None:
        """An id that lasts from frame to frame; -1 while unconfirmed, and None without tracking."""
    @property
    def then(self) -> Any:
        """The second stage's answer for `region`, or None."""

@final
class Detections:
    """The objects in a frame, best first: arrays, and also a sequence of `Detection`.

    What the model does not give is None. `found[found.scores > 0.5]` selects, as do a slice and an
    array of indices.
    """

    @property
    def boxes(self) -> NDArray[np.float32]:
        """(N, 4): each `Detection.box`."""
    @property
    def scores(self) -> NDArray[np.float32]:
        """(N,)."""
    @property
    def classes(self) -> NDArray[np.int64]:
        """(N,): the numbers of their classes."""
    @property
    def labels(self) -> list[str] | None:
        """The names of their classes."""
    @property
    def keypoints(self) -> NDArray[np.float32] | None:
        """(N, K, 3): x, y and a score."""
    @property
    def angles(self) -> NDArray[np.float32] | None:
        """(N,): the degrees by which each box is turned about its centre, clockwise on screen."""
    @property
    def masks(self) -> NDArray[np.bool_] | None:
        """(N, H, W) of the frame. They are worked out when first read."""
    @property
    def tracks(self) -> NDArray[np.int64] | None:
        """(N,): each `Detection.track`."""
    @property
    def frame_size(self) -> tuple[int, int]:
        """The width and height of the upright frame."""

    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[Detection]: ...
    @overload
    def __getitem__(self, index: int | np.integer[Any], /) -> Detection: ...
    @overload
    def __getitem__(self, index: slice | list[int] | NDArray[Any], /) -> Detections: ...

@final
class Mask:
    """The class of every pixel of a frame. `np.asarray(mask)` is `classes`."""

    @property
    def classes(self) -> NDArray[np.uint8]:
        """(H, W). Pixels that the model did not see are 255."""
    @property
    def labels(self) -> list[str] | None:
        """Each class's name at its number, or None if the model has no labels."""
    @property
    def shares(self) -> dict[int, float]:
        """For each class that is there, its share of the frame's pixels."""

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]: ...
