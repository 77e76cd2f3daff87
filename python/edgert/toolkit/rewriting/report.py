"""What `edgert.optimize` returns."""

from collections.abc import Iterable
from dataclasses import dataclass

from edgert.toolkit.measuring.fidelity import Fidelity
from edgert.toolkit.measuring.reports import Carrying, Report, Row
from edgert.toolkit.measuring.timing import Timing


@dataclass(frozen=True, kw_only=True)
class OptimizeReport(Carrying, Report):
    path: str
    target: str
    bytes_before: int
    bytes_after: int
    nodes_before: int
    nodes_after: int
    rewrites: dict[str, int]
    outputs: list[Fidelity]
    time: Timing

    def rows(self) -> Iterable[Row]:
        yield "wrote", f"{self.path}, for target {self.target}"
        yield "bytes", f"{self.bytes_before:,} -> {self.bytes_after:,}"
        yield "nodes", f"{self.nodes_before} -> {self.nodes_after}"
        yield from (("rewrite", f"{name}: {count}") for name, count in self.rewrites.items())
        yield from self.carried_rows()
        yield from (output.row() for output in self.outputs)
        yield self.time.row()
