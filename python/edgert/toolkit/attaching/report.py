"""What `edgert.attach` returns."""

from collections.abc import Iterable
from dataclasses import dataclass

from edgert._core import Manifest
from edgert.toolkit.measuring.fidelity import Fidelity
from edgert.toolkit.measuring.reports import Carrying, Report, Row


@dataclass(frozen=True, kw_only=True)
class AttachReport(Carrying, Report):
    path: str
    bytes: int
    outputs: list[Fidelity]

    def rows(self) -> Iterable[Row]:
        yield "wrote", f"{self.path} ({self.bytes:,} bytes)"
        yield from self.carried_rows()
        yield from (output.row() for output in self.outputs)


def replaced(before: Manifest, after: Manifest) -> list[str]:
    """A note for each thing that the model carried, and no longer does."""
    notes = [
        f"this replaces the recipe{f' of {name!r}' if name else ''}, which was: {recipe}"
        for name, recipe in before.recipes.items()
        if after.recipes.get(name) != recipe
    ]
    if not set(before.head.split()) <= set(after.head.split()):
        notes.append(f"this replaces the head, which was: {before.head}")
    if before.labels not in ([], after.labels):
        notes.append(f"the {len(before.labels)} labels that it had are not kept")
    return notes
