"""What `edgert.estimate` returns."""

from collections.abc import Iterable
from dataclasses import dataclass

from edgert.toolkit.measuring.reports import Report, Row


@dataclass(frozen=True, kw_only=True)
class ChipEstimate:
    target: str
    tops: float
    latency_ms: float  # For one batch.
    fps: float
    latency_range_ms: tuple[float, float]  # Over the usual utilizations, least first.
    fps_range: tuple[float, float]
    meets_30_fps: bool
    meets_15_fps: bool
    memory_gb: int
    memory_kind: str
    fits_memory: bool
    watts: tuple[int, int]

    def cells(self) -> list[str]:
        def spread(value: float, ends: tuple[float, float]) -> str:
            return f"{_rough(value)} ({_rough(ends[0])} to {_rough(ends[1])})"

        return [
            f"{self.tops:g}",
            spread(self.latency_ms, self.latency_range_ms),
            spread(self.fps, self.fps_range),
            *("met" if met else "missed" for met in (self.meets_30_fps, self.meets_15_fps)),
            f"{self.memory_gb} GB {self.memory_kind}{'' if self.fits_memory else ', too little'}",
            f"{self.watts[0]}-{self.watts[1]} W",
        ]


@dataclass(frozen=True, kw_only=True)
class EstimateReport(Report):
    """Bytes are at 8 bits a value, as the chips' nominal rates are."""

    model: str
    shapes: dict[str, tuple[int, ...]]
    batch: int
    macs: int
    macs_by_operator: dict[str, int]
    uncounted: list[str]
    file_bytes: int
    weight_bytes: int
    activation_bytes: int
    peak_activation_bytes: int
    utilization: float
    chips: list[ChipEstimate]

    def rows(self) -> Iterable[Row]:
        shares = (f"{name} {_scaled(n, 'MAC')}" for name, n in self.macs_by_operator.items())
        yield "model", f"{self.model} ({_scaled(self.file_bytes, 'B')})"
        yield from (("input", f"{name} {shape}") for name, shape in self.shapes.items())
        yield "work", f"{_scaled(self.macs, 'MAC')} ({', '.join(shares)})"
        yield "weights", f"{_scaled(self.weight_bytes, 'B')} at 8 bits"
        total, peak = (_scaled(n, "B") for n in (self.activation_bytes, self.peak_activation_bytes))
        yield "activations", f"{total} at 8 bits, of which {peak} at once"
        heading = ["TOPS", "latency_ms", "fps", "30 fps", "15 fps", "memory", "power"]
        table = {"estimate": heading} | {chip.target: chip.cells() for chip in self.chips}
        widths = [max(map(len, column)) for column in zip(*table.values(), strict=True)]
        for label, cells in table.items():
            yield label, "  ".join(map(str.ljust, cells, widths)).rstrip()


def _rough(value: float) -> str:
    """Three figures, without an exponent."""
    return f"{float(f'{value:.3g}'):,.12f}".rstrip("0").rstrip(".")


def _scaled(value: float, unit: str) -> str:
    prefixes = ("", "k", "M", "G", "T")
    power = min((len(str(int(value))) - 1) // 3, len(prefixes) - 1)
    return f"{_rough(value / 1000**power)} {prefixes[power]}{unit}"
