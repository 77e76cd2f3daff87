"""What `edgert.evaluate` returns."""

from collections.abc import Iterable
from dataclasses import dataclass

from edgert._core import _table
from edgert.toolkit.measuring.reports import Report, Row


@dataclass(frozen=True)
class Evaluation:
    """One model."""

    path: str
    device: str
    head: str
    classes_met: str  # "by name", "in order" or "by number".
    metrics: dict[str, float]  # top1 and top5; map and map50; or miou. Each runs from 0 to 1.
    time_ms: float | None  # The median from a frame to its answer. None on an emulator.


@dataclass(frozen=True, kw_only=True)
class EvaluateReport(Report):
    pictures: int
    skipped: list[str]
    models: list[Evaluation]
    metrics: dict[str, float]  # The first model's.

    def rows(self) -> Iterable[Row]:
        yield "data", f"{self.pictures} pictures, {len(self.skipped)} files skipped"
        cells: list[list[object]] = [["model", "device", "classes", *self.metrics, "ms"]]
        for each in self.models:
            figures = (f"{value:.4f}" for value in each.metrics.values())
            time = "emulated" if each.time_ms is None else f"{each.time_ms:.2f}"
            cells.append([each.path, each.device, each.classes_met, *figures, time])
        for index, line in enumerate(_table(cells).splitlines()):
            yield "" if index else "results", line
