"""Files from a vendor's compiler, and their sidecars."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from edgert._core import backend_for, sidecar_path, sidecar_text
from edgert._files import PathLike, written_whole

if TYPE_CHECKING:
    from edgert._stubs.sessions import _StoredModel


def is_compiled(path: PathLike) -> bool:
    return backend_for(path).compiled


def write_sidecar(model: Path, entries: Sequence[_StoredModel]) -> Path:
    text = sidecar_text(model, entries)
    with written_whole(sidecar_path(model)) as partial:
        partial.write_text(text, encoding="utf-8")
    return sidecar_path(model)
