"""How library code lets its caller show that a long loop advances."""

from collections.abc import Iterable
from typing import Protocol, TypeVar

Item = TypeVar("Item")


class Progress(Protocol):
    def __call__(self, items: Iterable[Item], total: int | None, unit: str) -> Iterable[Item]:
        """Yields `items` as they are."""


def no_progress(items: Iterable[Item], total: int | None, unit: str) -> Iterable[Item]:
    return items
