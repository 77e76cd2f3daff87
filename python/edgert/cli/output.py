"""Tables, JSON, JSON Lines and progress."""

import json
import multiprocessing
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from io import FileIO
from pathlib import Path
from typing import Any, TypeVar

import click
from tqdm import tqdm

from edgert._files import STDOUT, refuse_binary

# tqdm's own lock is a named semaphore in a worker, which a kill would leave behind.
tqdm.set_lock(threading.RLock())

Item = TypeVar("Item")
Record = Mapping[str, Any]


def print_json(report: object) -> None:
    click.echo(json.dumps(report, indent=2, allow_nan=False))


def progress(items: Iterable[Item], total: int | None, unit: str) -> Iterator[Item]:
    """Shows a bar if stderr is a terminal, and this is no worker that shares it with others."""
    hidden = True if multiprocessing.parent_process() else None
    with tqdm(items, total=total, unit=unit, leave=False, disable=hidden) as bar:
        yield from bar


def note(text: str) -> None:
    """Prints to stderr without tearing a progress bar."""
    tqdm.write(text, file=sys.stderr)


def print_line(text: str) -> None:
    """Prints a result without tearing a progress bar."""
    encoding = sys.stdout.encoding
    tqdm.write(text.encode(encoding, "backslashreplace").decode(encoding), file=sys.stdout)
    sys.stdout.flush()  # Whoever reads a camera's results through a pipe needs them now.


def _open_log(path: Path) -> FileIO:
    refuse_binary(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.open("wb", buffering=0)


@contextmanager
def json_lines(path: Path | None, eager: bool = False) -> Iterator[Callable[[Record], None]]:
    """Yields a writer. The file grows by whole lines. Unless `eager`, the first line opens it."""
    file = _open_log(path) if eager and path and path != STDOUT else None

    def write(record: Record) -> None:
        nonlocal file
        if path is None:
            return
        line = json.dumps(record, allow_nan=False)
        if path == STDOUT:
            print_line(line)
            return
        if file is None:
            file = _open_log(path)
        data = f"{line}\n".encode()
        try:
            written = file.write(data)
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(path)) from None
        if written != len(data):
            file.truncate(file.tell() - written)
            raise OSError(
                f"cannot write {path}: the disk is full, or the file is at its size limit"
            )

    try:
        yield write
    finally:
        if file is not None:
            file.close()
