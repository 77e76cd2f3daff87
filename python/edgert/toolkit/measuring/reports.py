"""What the toolkit's functions return: fields for programs, and a table for people."""

import dataclasses
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any

from edgert._core import Manifest

Row = tuple[str, str]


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


def recipe_texts(manifest: Manifest) -> dict[str, str]:
    return {name: str(recipe) for name, recipe in manifest.recipes.items()}


def recipe_rows(recipes: Mapping[str, str]) -> list[Row]:
    return [("recipe", f"{name or 'the first input'}: {text}") for name, text in recipes.items()]


def _plain(value: object) -> object:
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, (list, tuple)):
        return [_plain(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
