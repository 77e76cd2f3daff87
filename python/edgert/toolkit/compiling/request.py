"""What `edgert.compile` was asked for. Its docstring and docs/compile.md explain the fields."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edgert._errors import InvalidInput
from edgert._files import PathLike
from edgert.toolkit.attaching.run import Recipes
from edgert.toolkit.data.datasets import Data
from edgert.toolkit.graph.shapes import GivenShapes


@dataclass(frozen=True, kw_only=True)
class Request:
    sources: list[Path]
    path: Path
    target: str
    dry_run: bool
    shapes: GivenShapes | None
    preprocess: Recipes | None
    options: Mapping[str, Any]
    toolchain: PathLike | None
    calibration: Data | None
    max_batches: int | None
    activation_bits: int | None

    gears: Sequence[GivenShapes]
    shape_range: Sequence[GivenShapes]
    precision: str | None
    aipp: bool

    image: str | None
    model_id: int | Sequence[int] | None
    model_version: str | Sequence[str] | None
    allow_operators: Sequence[str]

    soc_model: int | None
    htp_arch: int | None
    validation: Data | None
    method: str | None
    percentile: float | None
    clamp: Mapping[str, Sequence[float]] | None
    min_agreement: float | None
    min_sqnr: float | None
    hub: bool

    def option_texts(self) -> dict[str, str]:
        return {
            key: str(value).lower() if isinstance(value, bool) else str(value)
            for key, value in self.options.items()
        }

    def refuse_overwriting(self, *outputs: Path) -> None:
        for output in outputs:
            if output.exists() and any(s.exists() and output.samefile(s) for s in self.sources):
                raise InvalidInput(f"{output} is the source; choose another name for the result")

    def files_beside(self, draft: Path) -> list[str]:
        """Where `draft` and the files in its folder will be, once they have moved into place."""
        folder = (self.path.resolve() if self.path.is_symlink() else self.path).parent
        others = sorted(file.name for file in draft.parent.iterdir() if file != draft)
        return [str(self.path), *(str(folder / name) for name in others)]
