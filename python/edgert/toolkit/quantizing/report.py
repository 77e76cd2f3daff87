"""What `edgert.quantize` returns."""

from collections.abc import Iterable
from dataclasses import dataclass

from edgert.toolkit.measuring.agreement import Agreement
from edgert.toolkit.measuring.fidelity import Fidelity
from edgert.toolkit.measuring.reports import Carrying, Kernels, Report, Row
from edgert.toolkit.measuring.timing import Timing


@dataclass(frozen=True, kw_only=True)
class QuantizeReport(Carrying, Report):
    path: str
    precision: str
    mode: str  # "static", "dynamic", "static+dynamic", or "none" with no INT8 layer.
    bytes_before: int
    bytes_after: int
    size_ratio: float  # Before over after.
    time: Timing
    kernels: Kernels
    int8_share: float  # Of the multiply-adds of the layers with weights.
    calibration_batches: int
    validation_batches: int
    held_out: bool  # Whether `outputs` comes from real data that calibration did not see.
    skipped: list[str]
    outputs: list[Fidelity]
    answers: Agreement | None
    metric: float | None
    accuracy: dict[str, tuple[float, float]]  # With `truth`, each of its metrics before and after.
    repairs: list[str]  # What was needed to meet the goal, besides layers in higher precision.
    higher_precision: dict[str, str]  # The layers spared, each "fp16" or "fp32".
    sensitivity_db: dict[str, float]  # The SQNR with each layer alone in INT8, worst first.
    session_options: dict[str, str]

    def rows(self) -> Iterable[Row]:
        mode = "" if self.mode == "none" else f", {self.mode}"
        yield "wrote", f"{self.path} ({self.precision}{mode})"
        yield (
            "bytes",
            f"{self.bytes_before:,} -> {self.bytes_after:,} ({self.size_ratio:.2f}x smaller)",
        )
        yield self.time.row()
        yield self.kernels.row()
        if 0 < self.int8_share < 1:
            yield "work", f"{self.int8_share:.1%} of the multiply-adds are INT8"
        yield (
            "data",
            f"calibrated on {self.calibration_batches} batches, measured on "
            f"{self.validation_batches}{' held out' if self.held_out else ''}; "
            f"{len(self.skipped)} files skipped",
        )
        yield from (output.row() for output in self.outputs)
        yield from self.answers.rows() if self.answers else ()
        for name, (before, after) in self.accuracy.items():
            yield name, f"{before:.4f} -> {after:.4f}"
        yield from (("repair", each) for each in self.repairs)
        if self.metric is not None:
            yield "metric", f"{self.metric:g}"
        for name, precision in self.higher_precision.items():
            alone = self.sensitivity_db.get(name)
            yield precision, name + ("" if alone is None else f" ({alone:.1f} dB alone in INT8)")
        yield from (("option", f"{key}={value}") for key, value in self.session_options.items())
        yield from self.carried_rows()
