"""Writing the file that carries a compiled model's manifest."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from edgert._core import read_sidecar, sidecar_path, sidecar_text
from edgert._errors import ModelError
from edgert._files.outputs import FileKind, Output
from edgert._files.whole import write_whole

if TYPE_CHECKING:
    from edgert._stubs.manifest import _StoredModel

# A file whose name is made from the model's, in a way that no other program has.
COMPANION = FileKind("a model's companion", lambda _: True)


def write_sidecar(model: Path, entries: Sequence[_StoredModel]) -> None:
    write_whole(sidecar_path(model), sidecar_text(model, entries))


def compiled_outputs(path: Path, *, is_copy: bool = False) -> list[Output]:
    """A compiled model is known by its sidecar.

    A vendor's file gets one from `attach` too, but without tensors. Only a copy replaces that.
    """

    def recognises(model: Path) -> bool:
        try:
            return any(is_copy or entry["inputs"] for entry in read_sidecar(model))
        except ModelError:
            return False

    return [(path, FileKind("a compiled model", recognises)), (sidecar_path(path), COMPANION)]
