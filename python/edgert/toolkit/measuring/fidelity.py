"""How closely one model's outputs follow another's, in memory that does not grow with the data."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgert._errors import InvalidInput, ModelError
from edgert.toolkit.graph.shapes import Tensors
from edgert.toolkit.measuring.reports import Row

COLLAPSED_DB = 6.0  # The error is half the size of the signal.
_LEAST_SPREAD = 0.2  # Of a slice that is judged by itself; a score spans up to 1.
_DWARFED = 50  # A peak this many times smaller than the output's has 5 of 255 steps, at most.
# Where no limit is given, an output's error must lie this far below its variation about its mean.
# Plain SQNR would flatter logits that share a large offset, as ResNet-18's do by 12 dB.
_DEFAULT_MARGIN_DB = 15
_MOST_OFFSET_DB = 15  # An output that hardly varies cannot be held to its variation.
_QUIET_MEAN, _QUIET_ERROR = 0.05, 0.02  # Of a map of scores that is nearly all background.


@dataclass(frozen=True)
class Fidelity:
    """One output against its reference, over all the data."""

    name: str
    sqnr_db: float  # Infinite if they are equal.
    agreement: float | None  # The share of top-1 matches, where there is an axis of classes.
    max_error: float
    peak: float  # The reference's largest magnitude.
    collapse: str | None  # How the output has lost its meaning, if it has.

    def row(self) -> Row:
        agreement = "" if self.agreement is None else f"agreement {self.agreement:.1%}, "
        text = f"{agreement}SQNR {self.sqnr_db:.1f} dB, largest error {self.max_error:.3g}"
        return "output", f"{self.name}: {text}"


@dataclass(frozen=True)
class Limits:
    """What every output must meet, and the share of the clear answers that must be kept."""

    min_agreement: float | None = None
    min_sqnr: float | None = None
    max_error: float | None = None
    min_kept: float | None = None

    def __post_init__(self) -> None:
        for name, share in (("min_agreement", self.min_agreement), ("min_kept", self.min_kept)):
            if share is not None and not 0 <= share <= 1:
                raise InvalidInput(f"{name} is {share}, but it is a share, 0 to 1")
        if self.min_sqnr is not None and not math.isfinite(self.min_sqnr):
            raise InvalidInput(f"min_sqnr is {self.min_sqnr}, but it must be a number of dB")
        if self.max_error is not None and not self.max_error >= 0:
            raise InvalidInput(f"max_error is {self.max_error}, but it must be 0 or more")

    @property
    def on_tensors(self) -> bool:
        """Whether any limit takes the place of the default SQNR."""
        return (self.min_agreement, self.min_sqnr, self.max_error) != (None, None, None)

    def missed_by(self, outputs: list[Fidelity]) -> list[str]:
        if self.min_agreement is not None and all(o.agreement is None for o in outputs):
            raise InvalidInput("min_agreement needs an output with classes; use min_sqnr")
        missed = []
        for output in outputs:
            name = f"output {output.name!r}"
            if output.collapse:
                missed.append(f"{name} has collapsed: {output.collapse}")
            if output.agreement is not None and output.agreement < (self.min_agreement or 0):
                missed.append(
                    f"{name} agrees on {output.agreement:.1%}, below {self.min_agreement:.1%}"
                )
            if self.min_sqnr is not None and output.sqnr_db < self.min_sqnr:
                missed.append(f"{name} has {output.sqnr_db:.1f} dB, below {self.min_sqnr:g} dB")
            if self.max_error is not None and output.max_error > self.max_error:
                missed.append(f"{name} is off by {output.max_error:.3g}, above {self.max_error:g}")
        return missed


def measure(pairs: Iterable[tuple[Tensors, Tensors]]) -> list[Fidelity]:
    """Takes the reference's and the candidate's outputs for each batch, under the same names."""
    tallies: dict[str, Tally] = {}
    for reference, candidate in pairs:
        for name, expected in reference.items():
            if candidate[name].shape != expected.shape:
                raise ModelError(
                    f"output {name!r} is {candidate[name].shape}, but {expected.shape} was expected"
                )
            tallies.setdefault(name, Tally()).add(expected, candidate[name])
    return [tally.result(name) for name, tally in tallies.items()]


def require_same(outputs: list[Fidelity], tolerance: float, what: str) -> None:
    """For steps that should change nothing. `tolerance` is a share of each output's peak."""
    if not tolerance >= 0:
        raise InvalidInput(f"tolerance is {tolerance}, but it must be 0 or more")
    for output in outputs:
        if output.max_error > tolerance * output.peak:
            raise ModelError(
                f"output {output.name!r} differs from {what} by {output.max_error:.3g}, where it "
                f"peaks at {output.peak:.3g}; the tolerance is {tolerance:g} of that peak"
            )


def _decibels(signal: float, noise: float) -> float:
    if noise == 0:
        return math.inf
    return 10 * math.log10(signal / noise) if signal / noise > 0 else -math.inf


class Tally:
    """One output against its reference, batch by batch."""

    def __init__(self) -> None:
        self.count, self.total, self.lowest, self.rank = 0, 0.0, math.inf, 0
        self.signal = self.noise = self.max_error = self.peak = 0.0
        self.matches = self.choices = 0
        self.axes: dict[tuple[int, int], _Slices] = {}
        self.positives = _Positives()

    def add(self, reference: NDArray[Any], candidate: NDArray[Any]) -> None:
        if reference.size == 0:
            return
        expected, actual = (np.atleast_1d(a).astype(np.float64) for a in (reference, candidate))
        # A masked score is -inf on both sides, which is no error.
        same = (expected == actual) | (np.isnan(expected) & np.isnan(actual))
        with np.errstate(invalid="ignore", over="ignore"):
            error = np.nan_to_num(
                np.where(same, 0, np.abs(expected - actual)), copy=False, nan=np.inf, posinf=np.inf
            )
            finite, noise = np.where(np.isfinite(expected), expected, 0), error**2
        self.count += finite.size
        self.total += float(finite.sum())
        self.lowest, self.rank = min(self.lowest, float(finite.min())), finite.ndim
        self.signal += float(np.vdot(finite, finite))
        self.noise += float(noise.sum())
        self.max_error = max(self.max_error, float(error.max()))
        self.peak = max(self.peak, float(np.abs(finite).max()))
        self.positives.add(finite, noise)
        for axis in range(1, finite.ndim):
            key = (axis, finite.shape[axis])
            # An axis whose length keeps changing is a sequence, and holds no fixed meanings.
            if key in self.axes or all(axis != seen for seen, _ in self.axes):
                self.axes.setdefault(key, _Slices(*key)).add(finite, noise)
        classes = 1 if expected.ndim == 4 else -1
        if reference.dtype.kind in "iub":
            self._count(same)
        elif expected.ndim > 1 and expected.shape[classes] > 1:
            self._count(expected.argmax(classes) == actual.argmax(classes))

    def _count(self, matches: NDArray[np.bool_]) -> None:
        self.matches += int(matches.sum())
        self.choices += matches.size

    def default_min_sqnr(self, *, has_responses: bool = False) -> float:
        """Beside strong responses, a map's background is not held to its own slight variation."""
        if has_responses and self.rank >= 3:
            return float(_DEFAULT_MARGIN_DB)
        variation = self.signal - self.total**2 / max(self.count, 1)
        offset_db = _decibels(self.signal, variation) if variation > 0 else math.inf
        return round(_DEFAULT_MARGIN_DB + min(offset_db, _MOST_OFFSET_DB), 1)

    def relative_error(self) -> float:
        """The error over the variation, as amplitudes, up to 10."""
        below_db = _decibels(self.signal, self.noise) - self.default_min_sqnr() + _DEFAULT_MARGIN_DB
        return float(10 ** (-max(below_db, -20) / 20))

    def is_quiet_map(self) -> bool:
        """Scores that are nearly all zero in both models, so that their SQNR measures noise."""
        are_scores = self.rank >= 3 and self.lowest >= 0 and self.peak <= 1
        is_quiet = self.total < _QUIET_MEAN * self.count
        return are_scores and is_quiet and self.noise < _QUIET_ERROR**2 * self.count

    def result(self, name: str, *, may_be_noisy: bool = False) -> Fidelity:
        """An output that `may_be_noisy` is judged in another way, and only NaN collapses it."""
        sqnr = _decibels(self.signal, self.noise)
        collapse = next(filter(None, (slices.lost() for slices in self.axes.values())), None)
        collapse = collapse or self.positives.lost(self.peak)
        if math.isinf(self.max_error):
            collapse = "it holds NaN or infinity"
        elif may_be_noisy:
            collapse = None
        elif sqnr < COLLAPSED_DB:
            collapse = f"its SQNR is {sqnr:.1f} dB"
        agreement = self.matches / self.choices if self.choices else None
        return Fidelity(name, sqnr, agreement, self.max_error, self.peak, collapse)


class _Positives:
    """A detector's logits are above 0 only where it finds something, and far below elsewhere."""

    def __init__(self) -> None:
        self.count = 0
        self.signal = self.noise = self.peak = 0.0

    def add(self, expected: NDArray[Any], noise: NDArray[Any]) -> None:
        above = expected > 0
        self.count += int(above.sum())
        self.signal += float((expected[above] ** 2).sum())
        self.noise += float(noise[above].sum())
        self.peak = max(self.peak, float(expected.max()))

    def lost(self, whole_peak: float) -> str | None:
        hidden = self.count >= 3 and 1 <= self.peak < whole_peak / _DWARFED
        if not hidden or _decibels(self.signal, self.noise) >= COLLAPSED_DB:
            return None
        return f"its positive values, up to {self.peak:.3g}, are lost beside {-whole_peak:.5g}"


class _Slices:
    """Tallies along one axis. Coordinates in pixels hide the loss of scores beside them."""

    def __init__(self, axis: int, length: int) -> None:
        self.axis = axis
        self.values = 0
        self.signal, self.noise, self.nonzero = np.zeros((3, length))
        self.low, self.high = np.full(length, np.inf), np.full(length, -np.inf)

    def add(self, expected: NDArray[Any], noise: NDArray[Any]) -> None:
        others = tuple(axis for axis in range(expected.ndim) if axis != self.axis)
        self.values += expected.size // expected.shape[self.axis]
        self.signal += (expected**2).sum(others)
        self.noise += noise.sum(others)
        self.nonzero += (expected != 0).sum(others)
        self.low = np.minimum(self.low, expected.min(others))
        self.high = np.maximum(self.high, expected.max(others))

    def lost(self) -> str | None:
        # Nearly dead channels and classes that never occur have no signal to lose.
        alive = (self.high - self.low >= _LEAST_SPREAD) & (self.nonzero >= self.values / 2)
        peaks = np.maximum(self.high, -self.low)
        hidden = peaks < peaks.max() / 20  # Larger slices show in the output's own SQNR.
        drowned = self.noise * 10 ** (COLLAPSED_DB / 10) > self.signal
        lost = np.flatnonzero(alive & hidden & drowned)
        # Along a long axis, or from a few values, some slices are always poor by chance.
        if self.values < 8 or len(lost) <= alive.sum() // 20:
            return None
        listed = ", ".join(map(str, lost[:5])) + (", ..." if len(lost) > 5 else "")
        return f"the values at index {listed} of axis {self.axis} are lost in the error"
