"""What the toolkit's functions return: fields for programs, and a table for people."""

import dataclasses
import json
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, TypedDict

from edgert._core import Manifest, _self_test_pictures

Row = tuple[str, str]
_LABELS_SHOWN = 5


@dataclasses.dataclass(frozen=True, kw_only=True)
class Report(ABC):
    notes: list[str]

    @abstractmethod
    def rows(self) -> Iterable[Row]: ...

    def to_dict(self) -> dict[str, Any]:
        """Fit for JSON, so a number that is not finite becomes None."""
        return {key: _plain(value) for key, value in dataclasses.asdict(self).items()}

    def __str__(self) -> str:
        rows = [*self.rows(), *(("note", note) for note in self.notes)]
        width = max(len(label) for label, _ in rows)
        return "\n".join(f"{label.ljust(width)}  {text}" for label, text in rows)


@dataclasses.dataclass(frozen=True)
class Kernels:
    """Convolutions and products with weights, in the graph that ONNX Runtime really runs."""

    integer: int
    total: int

    def row(self) -> Row:
        return "kernels", f"{self.integer} of {self.total} layers run as integers"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Carrying:
    """The part of a report that says what a model carries."""

    recipes: dict[str, str]
    head: str
    labels: tuple[str, ...]
    self_test_pictures: int

    def carried_rows(self) -> Iterable[Row]:
        for name, text in self.recipes.items():
            yield "recipe", f"{name or 'the first input'}: {text}"
        yield from head_rows(self.head, self.labels, self.self_test_pictures)


class Carried(TypedDict):
    recipes: dict[str, str]
    head: str
    labels: tuple[str, ...]
    self_test_pictures: int


def carried(manifest: Manifest) -> Carried:
    """The keywords of a `Carrying`."""
    recipes = {name: str(recipe) for name, recipe in manifest.recipes.items()}
    return {
        "recipes": recipes,
        "head": manifest.head,
        "labels": tuple(manifest.labels),
        "self_test_pictures": len(_self_test_pictures(manifest)),
    }


def head_rows(head: str, labels: Sequence[str], self_test_pictures: int) -> Iterable[Row]:
    if head:
        yield "head", head
    if labels:
        first = ", ".join(json.dumps(name, ensure_ascii=False) for name in labels[:_LABELS_SHOWN])
        yield "labels", f"{len(labels)}: {first}{', ...' if len(labels) > _LABELS_SHOWN else ''}"
    if self_test_pictures:
        yield "self-test", f"{self_test_pictures} pictures, which travel with the model"


def _plain(value: object) -> object:
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, (list, tuple)):
        return [_plain(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
