"""What an output may replace. Whatever writes files asks here first, before its work begins.

An earlier output is known by:

- `--jsonl`, `--events`: the fields of its first line.
- `--report`, `--trace`, `--usage-page`: how it begins.
- A video: the comment "Annotated by edgert". One without it cannot be told from a camera's own.
- An ONNX model: edgert as its producer, or any `edgert.` metadata.
- An .om or .nef: its sidecar. `compile` does not replace a vendor's file that only had a recipe
  attached.
- The masks and tensors of `run -o`: their names, and a mask's palette.
- The folders of `infer` and `--out`: infer_time.txt, and each recording's summary.json.

`run -o DIR` removes all masks and tensors of an earlier run when it ends, and leaves other files.
If the source is live or the lines go to a pipe or stdout, that happens with the first frame, so
that each line's files can be read as it comes. `run --video DIR` replaces an earlier run's pictures
when it ends.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from edgert._errors import InvalidInput
from edgert._files import STDOUT
from edgert._files.descriptors import descriptor_named
from edgert._files.whole import nearest_folder

_HEAD_BYTES = 1 << 20

_Identity = tuple[int, int]  # A file's device and inode, which all of its names share.


@dataclass(frozen=True)
class FileKind:
    """One kind of output, and how to know a file that edgert wrote as such."""

    name: str  # With its article.
    recognises: Callable[[Path], bool]
    may_be_stream: bool = False  # Whether a pipe, a device or a descriptor will do.


def starts_with(pattern: bytes) -> Callable[[Path], bool]:
    """`pattern` is a regular expression."""

    def recognises(path: Path) -> bool:
        with path.open("rb") as file:
            return re.match(pattern, file.read(_HEAD_BYTES), re.DOTALL) is not None

    return recognises


Output = tuple[Path | None, FileKind]  # None where it was not asked for.


def check_outputs(outputs: Iterable[Output], inputs: Iterable[object], *, overwrite: bool) -> None:
    """Raises unless each output is new, empty, or what edgert wrote as its kind.

    `overwrite` gives up any other file too, but never an input. `inputs` are files, folders whose
    files are read, and lists of those. Anything else among them is ignored.
    """
    read = _Inputs(inputs)
    written: set[_Identity | str] = set()
    for path, kind in outputs:
        if path is None:
            continue
        key = _identity(path) or os.path.realpath(path)
        if key in written or key in read.files:
            raise _taken(path)
        written.add(key)
        if kind.may_be_stream and is_stream(path):
            continue
        if path.exists() and not path.is_file():
            raise InvalidInput(f"cannot write {path}: it is not a regular file")
        nearest_folder(Path(os.path.realpath(path)).parent, str(path))
        if not path.exists() or path.stat().st_size == 0:
            continue
        if descriptor_named(path) is not None:
            raise InvalidInput(f"cannot add {kind.name} to what {path} holds; give a file's name")
        if kind.recognises(path):
            continue
        if key in read.files_in_folders:
            raise _taken(path)
        if not overwrite:
            raise InvalidInput(
                f"{path} exists, and is not known as {kind.name} that edgert wrote; "
                "choose another name, or give --overwrite to replace it"
            )


def is_stream(path: Path) -> bool:
    return descriptor_named(path) is not None or path.is_fifo() or path.is_char_device()


def _taken(path: Path) -> InvalidInput:
    return InvalidInput(f"{path} is already an input or output; choose another name")


class _Inputs:
    def __init__(self, given: Iterable[object]) -> None:
        self._paths = list(_paths_among(given))
        self.files = {_identity(path) for path in self._paths if os.path.isfile(path)}  # noqa: PTH113

    @cached_property
    def files_in_folders(self) -> set[_Identity | None]:
        """Through links too, since data sets are often made of them."""
        found = set()
        for top in self._paths:
            for folder, subfolders, names in os.walk(top, followlinks=True):
                if _identity(folder) in found:
                    subfolders.clear()
                found |= {_identity(Path(folder, name)) for name in (".", *names)}
        return found


def _paths_among(values: Iterable[object]) -> Iterator[str]:
    for value in values:
        if isinstance(value, (list, tuple)):
            yield from _paths_among(value)
        elif isinstance(value, (str, os.PathLike)):
            yield "/dev/stdin" if os.fspath(value) == str(STDOUT) else os.fspath(value)


def _identity(path: Path | str) -> _Identity | None:
    with suppress(OSError, ValueError):
        status = os.stat(path)  # noqa: PTH116
        return status.st_dev, status.st_ino
    return None
