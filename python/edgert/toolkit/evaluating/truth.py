"""What each kind of labelled data provides."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from edgert._core import Frame, Pipeline
from edgert._errors import InvalidInput
from edgert.toolkit.evaluating.categories import Category

_MOST_CLASSES = 2000  # That are tried, for a model without labels.


class Scorer(ABC):
    """One model's running totals."""

    how: str  # Its classes met the categories.

    @abstractmethod
    def add(self, path: Path, frame: Frame) -> None: ...

    @abstractmethod
    def metrics(self) -> dict[str, float]: ...


class Truth(ABC):
    pictures: list[Path]  # Those that have labels, in the order in which to score them.
    absent = 0  # Pictures that have labels, but are not in the folder.

    @abstractmethod
    def scorer(self, pipeline: Pipeline, scratch: Path, *, is_cut: bool) -> Scorer:
        """`is_cut`: the caller has chosen the pipeline's threshold, which must then stay."""


def reopened(pipeline: Pipeline, words: str, labels: Sequence[str]) -> Pipeline:
    """The same session, with other words and labels."""
    given = {word.partition("=")[0] for word in words.split()}
    kept = [word for word in pipeline.head.split() if word.partition("=")[0] not in given]
    return Pipeline(pipeline.model, head=" ".join([*kept, words]), labels=labels)


def classes_of(pipeline: Pipeline) -> list[str] | None:
    """Its labels, or else as many "" as it takes. None if its outputs do not show how many."""
    if pipeline.labels:
        return pipeline.labels

    def takes(count: int) -> bool:
        try:
            reopened(pipeline, "", ["class"] * count)
        except InvalidInput:
            return False
        return True

    # A count is a side of an output, less the few values beside the classes or a pose's points.
    sides = {n for each in pipeline.model.session.outputs for n in each.shape if isinstance(n, int)}
    counts = sorted({*range(1, 3), *(n - less for n in sides for less in range(min(n, 100)))})
    fewest = next(filter(takes, (n for n in counts if n <= _MOST_CLASSES or n in sides)), None)
    return None if fewest is None or takes(fewest + 2) else [""] * fewest


def assumed_classes(categories: Sequence[Category]) -> list[str]:
    """For a model that may give any class, as one with its NMS in its graph may."""
    is_named = any(each.name for each in categories)
    return [""] * (len(categories) if is_named else categories[-1].number + 1)


def numbered(pipeline: Pipeline, words: str, count: int) -> Pipeline:
    """Its labels are their own positions, which leave out a background that has no label."""
    return reopened(pipeline, words, [str(index) for index in range(count)])


def positions(answer: Any) -> list[int]:
    """Of a `numbered` pipeline's answer."""
    return [int(label) for label in answer.labels]
