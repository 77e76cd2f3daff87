"""JSON Lines, in a file that grows by whole lines."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from io import FileIO
from pathlib import Path
from typing import Any

from edgert._files import refuse_binary

JsonObject = Mapping[str, Any]
# A file, a function that takes each line without its ending, or nowhere.
LineTarget = Path | Callable[[str], None] | None


@contextmanager
def json_lines(
    target: LineTarget, *, eager: bool = False
) -> Iterator[Callable[[JsonObject], None]]:
    """Yields a writer. Unless `eager`, an earlier file stays until the first line comes."""
    file = _open_log(target) if eager and isinstance(target, Path) else None

    def write(fields: JsonObject) -> None:
        nonlocal file
        if target is None:
            return
        line = json.dumps(fields, allow_nan=False)
        if isinstance(target, Path):
            file = file or _open_log(target)
            _append_whole(file, f"{line}\n".encode(), target)
        else:
            target(line)

    try:
        yield write
    finally:
        if file is not None:
            file.close()


def _open_log(path: Path) -> FileIO:
    refuse_binary(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.open("wb", buffering=0)


def _append_whole(file: FileIO, line: bytes, path: Path) -> None:
    try:
        written = file.write(line)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    if written != len(line):
        file.truncate(file.tell() - written)
        raise OSError(f"cannot write {path}: the disk is full, or the file is at its size limit")
