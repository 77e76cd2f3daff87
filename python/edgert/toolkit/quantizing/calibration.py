"""The ranges of a model's activations, from one pass over the data in fixed memory."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import onnx

from edgert._errors import InvalidInput, ModelError
from edgert.toolkit.graph.shapes import Tensors
from edgert.toolkit.measuring.probing import open_session
from edgert.toolkit.quantizing.choices import METHODS, MethodName, check_choice
from edgert.toolkit.quantizing.weights import Floats

_BINS = 4096


@dataclass(frozen=True)
class Calibration:
    ranges: dict[str, tuple[float, float]]
    channel_means: dict[str, Floats]
    batches: int


@dataclass(frozen=True)
class Method:
    name: MethodName = "minmax"
    percentile: float = 99.999

    def __post_init__(self) -> None:
        check_choice("method", self.name, METHODS)
        if not 50 < self.percentile <= 100:
            raise InvalidInput(f"percentile is {self.percentile}, but it must be above 50, to 100")


def calibrate(
    model: onnx.ModelProto,
    batches: Iterable[Tensors],
    tensors: Iterable[str],
    method: Method,
    channel_axes: Mapping[str, int] | None = None,
) -> Calibration:
    """Finds the range of each of `tensors`, and the mean along each of `channel_axes`."""
    observers = {name: _Observer(name, method) for name in tensors}
    sums: dict[str, Floats] = {}
    session = open_session(model, observers)
    count = 0
    for batch in batches:
        count += 1
        values = session.run(batch)
        for name, observer in observers.items():
            observer.add(values[name])
        for name, axis in (channel_axes or {}).items():
            if values[name].size:
                others = tuple(set(range(values[name].ndim)) - {axis % values[name].ndim})
                sums[name] = sums.get(name, 0) + values[name].mean(others, np.float64)
        del values  # Or two batches' activations would be alive during the next run.
    if count == 0:
        raise InvalidInput("there is no data to calibrate on")
    return Calibration(
        {name: observer.range() for name, observer in observers.items()},
        {name: total / count for name, total in sums.items()},
        count,
    )


class _Observer:
    """Keeps the extremes and a histogram of magnitudes, whose bins merge as the range grows."""

    def __init__(self, name: str, method: Method) -> None:
        self._name = name
        self._method = method
        self._low = self._high = self._span = 0.0
        self._counts = np.zeros(_BINS, np.int64)

    def add(self, values: Floats) -> None:
        low, high = float(values.min(initial=0)), float(values.max(initial=0))
        if not math.isfinite(high - low):
            raise ModelError(f"tensor {self._name!r} holds NaN or infinity on the calibration data")
        self._low, self._high = min(self._low, low), max(self._high, high)
        if self._method.name == "minmax":
            return
        peak = max(-low, high, 1e-20)
        self._span = self._span or peak
        while self._span < peak:
            merged = self._counts.reshape(-1, 2).sum(axis=1)
            self._counts = np.concatenate([merged, np.zeros_like(merged)])
            self._span *= 2
        bins = (np.abs(values.ravel()) * (_BINS / self._span)).astype(np.intp)
        self._counts += np.bincount(np.minimum(bins, _BINS - 1, out=bins), minlength=_BINS)
        # Zero is always exact, and after a ReLU it would swamp every other value.
        self._counts[0] -= values.size - np.count_nonzero(values)

    def range(self) -> tuple[float, float]:
        if not self._counts.any():
            return self._low, self._high
        if self._method.name == "percentile":
            below = np.cumsum(self._counts)
            kept = 1 + int(np.searchsorted(below, below[-1] * self._method.percentile / 100))
        else:
            kept = _least_divergence(self._counts, 128 if self._low < 0 else 256)
        limit = kept * self._span / _BINS
        return max(self._low, -limit), min(self._high, limit)


def _least_divergence(histogram: np.typing.NDArray[np.int64], levels: int) -> int:
    """How many bins to keep, so that `levels` steps lose the least (Kullback-Leibler)."""
    counts = np.trim_zeros(histogram, "b").astype(np.float64)
    # A flat part of a picture puts one value in a tensor many times over. Such a spike is not
    # distorted by sharing a step, but it would seem so, and drive the limit down to isolate it.
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(counts, 4, "reflect"), 9)
    counts = np.minimum(counts, 2 * np.median(windows, axis=1) + 2)

    def divergence(kept: int) -> float:
        clipped = counts[:kept].copy()
        clipped[-1] += counts[kept:].sum()
        step = np.arange(kept) * levels // kept
        used = clipped > 0
        share = np.bincount(step, counts[:kept]) / np.maximum(np.bincount(step, used), 1)
        exact, coarse = clipped[used], np.maximum(share[step][used], 1e-3)
        exact, coarse = exact / exact.sum(), coarse / coarse.sum()
        return float((exact * np.log(exact / coarse)).sum())

    return min(range(len(counts), 2 * levels, -16), key=divergence, default=len(counts))
