"""What `edgert.attach` returns."""

from collections.abc import Iterable
from dataclasses import dataclass

from edgert.toolkit.measuring.fidelity import Fidelity
from edgert.toolkit.measuring.reports import Report, Row, recipe_rows


@dataclass(frozen=True, kw_only=True)
class AttachReport(Report):
    path: str
    bytes: int
    recipes: dict[str, str]
    outputs: list[Fidelity]

    def rows(self) -> Iterable[Row]:
        yield "wrote", f"{self.path} ({self.bytes:,} bytes)"
        yield from recipe_rows(self.recipes)
        yield from (output.row() for output in self.outputs)
