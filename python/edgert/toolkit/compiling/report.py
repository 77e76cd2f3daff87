"""What `edgert.compile` returns."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from edgert._core import Manifest
from edgert.toolkit.graph.shapes import Shapes
from edgert.toolkit.measuring.agreement import Agreement
from edgert.toolkit.measuring.fidelity import Fidelity
from edgert.toolkit.measuring.reports import Carrying, Report, Row

if TYPE_CHECKING:
    from edgert._stubs.manifest import _StoredModel


@dataclass(frozen=True, kw_only=True)
class CompiledModel(Carrying):
    """One model as a program meets it, with tensors in ONNX order. -1 is a free dimension."""

    source: str
    id: int | None = None  # Among the models of one file.
    inputs: Shapes
    outputs: Shapes

    def sidecar_entry(self, manifest: Manifest) -> _StoredModel:
        return {
            "id": self.id,
            "inputs": list(self.inputs.items()),
            "outputs": list(self.outputs.items()),
            "manifest": manifest,
        }

    def rows(self) -> Iterable[Row]:
        yield "model", self.source + ("" if self.id is None else f", id {self.id}")
        for label, shapes in (("takes", self.inputs), ("gives", self.outputs)):
            yield from ((label, f"{name} {shape}") for name, shape in shapes.items())
        yield from self.carried_rows()


@dataclass(frozen=True, kw_only=True)
class CompileReport(Report):
    path: str
    target: str
    models: list[CompiledModel]
    plan: list[str]
    files: list[str] = field(default_factory=list)  # All that was written; none in a dry run.
    bytes: int | None = None
    activation_bits: int | None = None
    calibration_batches: int = 0  # Of all the models together.
    skipped: list[str] = field(default_factory=list)
    # The rest is for a family whose result can be run as it is compiled.
    measured_on: str | None = None  # "emulator", "NPU", or the name of a hosted board.
    validation_batches: int = 0
    outputs: list[Fidelity] = field(default_factory=list)
    answers: Agreement | None = None
    emulator_ms: float | None = None  # Says nothing of a chip's speed.
    device_ms: float | None = None

    def rows(self) -> Iterable[Row]:
        if self.files:
            yield "wrote", f"{self.path} ({self.bytes:,} bytes), for {self.target}"
            yield from (("wrote", file) for file in self.files if file != self.path)
        else:
            yield "dry run", f"the checks for {self.target} pass; {self.path} is not written"
        for model in self.models:
            yield from model.rows()
        yield from (("plan", step) for step in self.plan)
        if self.calibration_batches:
            yield (
                "data",
                f"calibrated on {self.calibration_batches} batches, for {self.activation_bits}-bit "
                f"activations; {len(self.skipped)} files skipped",
            )
        if self.measured_on:
            yield (
                "checked",
                f"{self.validation_batches} batches, {self.measured_on} against the source",
            )
        yield from (output.row() for output in self.outputs)
        yield from self.answers.rows() if self.answers else ()
        if self.emulator_ms is not None:
            yield "time", f"{self.emulator_ms:.0f} ms of emulator time, which is no chip's speed"
        if self.device_ms is not None:
            yield "time", f"{self.device_ms:.2f} ms on the {self.measured_on}"
