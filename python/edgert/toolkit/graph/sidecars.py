"""Writing the file that carries a compiled model's manifest."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from edgert._core import sidecar_path, sidecar_text
from edgert._files import written_whole

if TYPE_CHECKING:
    from edgert._stubs.manifest import _StoredModel


def write_sidecar(model: Path, entries: Sequence[_StoredModel]) -> None:
    text = sidecar_text(model, entries)
    with written_whole(sidecar_path(model)) as partial:
        partial.write_text(text, encoding="utf-8")
