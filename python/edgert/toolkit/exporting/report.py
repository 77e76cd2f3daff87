"""What `edgert.export` returns."""

from collections.abc import Iterable
from dataclasses import dataclass

from edgert.toolkit.measuring.fidelity import Fidelity
from edgert.toolkit.measuring.reports import Carrying, Kernels, Report, Row


@dataclass(frozen=True, kw_only=True)
class ExportReport(Carrying, Report):
    path: str
    bytes: int
    opset: int
    ir_version: int
    inputs: dict[str, tuple[int | str | None, ...]]
    checked_shapes: list[tuple[int, ...]]  # Of the first input.
    outputs: list[Fidelity]
    max_error: float
    kernels: Kernels | None  # For a model that was trained with edgert.qat.
    usage_page: str | None

    def rows(self) -> Iterable[Row]:
        yield (
            "wrote",
            f"{self.path} ({self.bytes:,} bytes, opset {self.opset}, IR {self.ir_version})",
        )
        yield from (("input", f"{name}: {shape}") for name, shape in self.inputs.items())
        yield from self.carried_rows()
        yield "checked", f"against PyTorch at {', '.join(map(str, self.checked_shapes))}"
        yield from (output.row() for output in self.outputs)
        if self.kernels:
            yield self.kernels.row()
        if self.usage_page:
            yield "page", self.usage_page
