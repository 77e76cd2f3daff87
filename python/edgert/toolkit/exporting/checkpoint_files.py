"""The tensors in a checkpoint, read without running any code in the file."""

import warnings
import zipfile
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from edgert._errors import InvalidInput
from edgert._extras import require

_DEEPEST = 8
_HOLDS_OBJECTS = (
    "it holds Python objects, and loading those could run code; "
    "save the weights alone, with torch.save(model.state_dict(), path)"
)


class _Inert:
    """Stands for any class or function that the file names, and drops what it is given."""

    def __init__(self, *_: object) -> None:
        pass

    def __setstate__(self, _: object) -> None:
        pass


class _Mapping:
    """PyTorch's safe reader fills only the plain containers, so their relatives become those."""

    def __new__(cls, *_: object) -> Any:
        return OrderedDict()


class _Sequence:
    def __new__(cls, *_: object) -> Any:
        return []


def read_tensors(file: Path) -> dict[str, Tensor]:
    """Each by its keys from the top, with dots between them."""
    with file.open("rb") as stream:
        is_safetensors = stream.read(9)[8:] == b"{"  # Its JSON header follows an 8-byte length.
    read_safetensors = require("safetensors.torch", "torch").load_file if is_safetensors else None
    foreign: list[str] = []
    try:
        if read_safetensors:
            return dict(read_safetensors(file))
        if zipfile.is_zipfile(file):
            foreign = torch.serialization.get_unsafe_globals_in_checkpoint(file)
        stand_ins: list[Any] = [(_stand_in(name), name) for name in foreign]
        with warnings.catch_warnings(), torch.serialization.safe_globals(stand_ins):
            warnings.simplefilter("ignore")
            saved = torch.load(file, map_location="cpu", weights_only=True)
    except Exception as error:  # Damaged bytes raise a different type at each stage of reading.
        why = "it is not a PyTorch or safetensors file, or it is cut off or damaged"
        why = _HOLDS_OBJECTS if foreign or "GLOBAL" in str(error) else why
        raise InvalidInput(f"cannot read the checkpoint {file}: {why}") from error
    if tensors := dict(_flattened(saved, (), set())):
        return tensors
    raise InvalidInput(
        f"the checkpoint {file} holds no state dict" + (f": {_HOLDS_OBJECTS}" if foreign else "")
    )


def _stand_in(name: str) -> type:
    kind = name.rpartition(".")[2].lower()
    if kind.endswith(("dict", "cfgnode", "munch")):
        return _Mapping
    return _Sequence if kind.endswith(("deque", "list")) else _Inert


def _flattened(
    saved: object, keys: tuple[str, ...], seen: set[int]
) -> Iterator[tuple[str, Tensor]]:
    if isinstance(saved, Tensor) and keys:
        yield ".".join(keys), saved
    elif isinstance(saved, Mapping | list | tuple) and len(keys) < _DEEPEST:
        if id(saved) in seen:  # A container may hold itself.
            return
        seen.add(id(saved))
        for key, value in saved.items() if isinstance(saved, Mapping) else enumerate(saved):
            yield from _flattened(value, (*keys, str(key)), seen)
