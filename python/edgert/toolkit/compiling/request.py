"""What `edgert.compile` was asked for. Its docstring and docs/compile.md explain the fields."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from edgert._core import Frame, Manifest
from edgert.toolkit.graph.shapes import GivenShapes

if TYPE_CHECKING:
    from edgert.toolkit.attaching.fitting import Recipes

Settings = TypeVar("Settings")


@dataclass(frozen=True, kw_only=True)
class CompileRequest(Generic[Settings]):
    sources: list[Path]
    path: Path
    target: str
    dry_run: bool
    shapes: GivenShapes | None
    preprocess: Recipes | None
    head: Manifest  # The head and labels that were given.
    self_test: list[Frame]  # The pictures to choose from, if any were given.
    options: Mapping[str, Any]
    settings: Settings  # The target's family's own.

    def option_texts(self) -> dict[str, str]:
        return {
            key: str(value).lower() if isinstance(value, bool) else str(value)
            for key, value in self.options.items()
        }

    def files_beside(self, draft: Path) -> list[str]:
        """Where `draft` and the files in its folder will be, once they have moved into place."""
        folder = (self.path.resolve() if self.path.is_symlink() else self.path).parent
        others = sorted(file.name for file in draft.parent.iterdir() if file != draft)
        return [str(self.path), *(str(folder / name) for name in others)]
