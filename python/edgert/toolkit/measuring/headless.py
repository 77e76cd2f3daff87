"""The findings in outputs that no head reads: their strongest responses, and the rows of lists."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgert._core import _Agreement
from edgert.toolkit.graph.shapes import Tensors

_ROW_SLACK = 0.1  # Of the largest magnitude in a value's column.
_MOST_ROWS = 1000  # A list is best first, and matching is quadratic.
_LOST_BEYOND_CHANCE = 2


class Responses:
    """Also tallies each channel alone, since a detector has one for objects and 80 for classes."""

    def __init__(self, scores: Mapping[str, str]) -> None:
        self._scores = scores
        self._channels: dict[tuple[str, int], _Agreement] = defaultdict(_Agreement)
        self._has_score_map = self._is_lit = False

    def add(self, expected: Tensors, actual: Tensors) -> _Agreement:
        total = _Agreement()
        for name, values in expected.items():
            for index, counts in enumerate(_Agreement.of_responses(values, actual[name])):
                self._channels[name, index].add(counts)
                total.add(counts)
            if name in self._scores and values.ndim >= 3 and values.size:
                self._has_score_map = True
                self._is_lit = self._is_lit or _shows_something(values, self._scores[name])
        return total

    @property
    def is_dark(self) -> bool:
        """Whether the model gives maps of scores, and all of them showed background alone."""
        return self._has_score_map and not self._is_lit

    def lost_channels(self) -> Iterator[str]:
        for (name, index), counts in self._channels.items():
            if counts.lost >= counts.found / 2 + _LOST_BEYOND_CHANCE:
                yield f"channel {index} of output {name!r} loses {counts.lost} of {counts.found}"


def _shows_something(scores: NDArray[Any], activation: str) -> bool:
    likely = scores > 0.5
    if activation == "Sigmoid":
        return bool(likely.any())
    axes = range(scores.ndim)
    one_class_everywhere = any(
        likely.all(tuple(set(axes) - {axis})).any() for axis in axes if scores.shape[axis] > 1
    )
    return not one_class_everywhere


def match_rows(expected: Sequence[NDArray[Any]], actual: Sequence[NDArray[Any]]) -> _Agreement:
    """Each output is a list by itself, whose rows match in any order."""
    total = _Agreement()
    for reference, candidate in zip(expected, actual, strict=True):
        if reference.size == candidate.size == 1 and reference.dtype.kind != "f":
            continue  # The list's length.
        ours, theirs = _rows(reference, candidate), _rows(candidate, reference)
        slack = _ROW_SLACK * np.abs(ours).max(axis=0, initial=0)
        left = np.ones(len(theirs), bool)
        for row in ours if ours.shape[1:] == theirs.shape[1:] else ():
            errors = np.abs(theirs - row)
            near = np.flatnonzero(left & (errors <= slack).all(axis=1))
            if near.size:
                left[near[(errors[near] / np.maximum(slack, 1e-9)).sum(axis=1).argmin()]] = False
        kept = int((~left).sum())
        total.add(_Agreement(kept, len(ours) - kept, len(theirs) - kept))
    return total


def _rows(values: NDArray[Any], other: NDArray[Any]) -> NDArray[np.float64]:
    """Without the rows of zeros that pad a list to a fixed length."""
    has_columns = values.ndim > 1 and values.shape[-1] == other.shape[-1] > 0
    is_one_row_of_scalars = values.ndim == 2 and len(values) == len(other) == 1
    width = values.shape[-1] if has_columns and not is_one_row_of_scalars else 1
    rows = values.reshape(-1, width).astype(np.float64)
    kept: NDArray[np.float64] = rows[rows.any(axis=1)][:_MOST_ROWS]
    return kept
