"""How many of a reference's findings a candidate has too, as a report gives it."""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from edgert._core import Frame, _Agreement
from edgert.toolkit.measuring.reports import Row

_WORST_NAMED = 5


@dataclass(frozen=True)
class Difference:
    """One picture or batch on which the two differ."""

    name: str
    lost: int
    added: int
    crossed: int

    def __str__(self) -> str:
        counts = {"lost": self.lost, "added": self.added, "crossed": self.crossed}
        changes = ", ".join(f"{count} {what}" for what, count in counts.items() if count)
        return f"{self.name}: {changes or 'all kept'}"


@dataclass(frozen=True)
class Agreement:
    """The findings over all the data. docs/compare.md defines them."""

    of: str  # "detections", "top classes", "mask areas", "responses" or "rows".
    kept: int
    lost: int
    added: int
    faded: int  # As `lost` and `added`, for those too weak to count against the candidate.
    risen: int
    clear: int  # The reference's findings that would count, if they were lost.
    mean_iou: float | None  # Of those that were kept.
    score_shift: float | None  # How far their scores have moved, on average.
    worst: list[Difference]

    def rows(self) -> Iterable[Row]:
        text = f"{self.of}: {self.kept} kept, {self.lost} lost, {self.added} added"
        if self.of == "top classes":
            text = f"{self.of}: {self.kept} kept, {self.lost} lost, {self.faded} swapped in a tie"
        elif self.faded or self.risen:
            text += f"; {self.faded} weak ones gone, {self.risen} new"
        yield "answers", text + ("" if self.mean_iou is None else f"; mean IoU {self.mean_iou:.2f}")
        yield from (("worst", str(each)) for each in self.worst if each.lost or each.added)


@dataclass(frozen=True, order=True)
class Example:
    """One of the worst pictures, with all that is needed to draw it."""

    badness: tuple[int, int, float]
    difference: Difference = field(compare=False)
    frame: Frame | None = field(compare=False)
    answers: tuple[Any, Any] | None = field(compare=False)


class Findings:
    """Adds up the pictures, and holds on to the worst."""

    def __init__(self, of: str) -> None:
        self.of = of
        self.total = _Agreement()
        self._worst: list[Example] = []

    def add(
        self,
        counts: _Agreement,
        name: str,
        frame: Frame | None = None,
        answers: tuple[Any, Any] | None = None,
    ) -> None:
        self.total.add(counts)
        crossed = counts.faded if self.of == "top classes" else counts.faded + counts.risen
        moved = counts.kept - counts.overlap + counts.score_shift
        badness = (counts.lost + counts.added, crossed, moved)
        if any(badness):
            difference = Difference(name, counts.lost, counts.added, crossed)
            push = heapq.heappush if len(self._worst) < _WORST_NAMED else heapq.heappushpop
            push(self._worst, Example(badness, difference, frame, answers))

    @property
    def examples(self) -> list[Example]:
        return sorted(self._worst, reverse=True)

    def result(self) -> Agreement:
        total = self.total
        has_area = self.of in ("detections", "mask areas")
        has_score = self.of not in ("mask areas", "rows")
        return Agreement(
            of=self.of,
            kept=total.kept,
            lost=total.lost,
            added=total.added,
            faded=total.faded,
            risen=total.risen,
            clear=total.clear,
            mean_iou=total.overlap / total.kept if has_area and total.kept else None,
            score_shift=total.score_shift / total.kept if has_score and total.kept else None,
            worst=[each.difference for each in self.examples],
        )
