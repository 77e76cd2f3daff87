"""Tables, JSON, JSON Lines and progress."""

import json
import multiprocessing
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from io import FileIO
from pathlib import Path
from typing import Any, TypeVar

import click
from tqdm import tqdm

import edgert
from edgert._outputs.stages import TIME_KEYS, stage_rows

# tqdm's own lock is a named semaphore in a worker, which a kill would leave behind.
tqdm.set_lock(threading.RLock())

Item = TypeVar("Item")
Record = Mapping[str, Any]

STDOUT = Path("-")


def table(rows: Sequence[Sequence[object]]) -> str:
    """Columns that hold numbers are aligned to the right."""
    cells = [[f"{v:.3f}" if isinstance(v, float) else str(v) for v in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    pads = [str.ljust if isinstance(value, str) else str.rjust for value in rows[-1]]
    return "\n".join(
        "  ".join(
            pad(cell, width) for cell, width, pad in zip(row, widths, pads, strict=True)
        ).rstrip()
        for row in cells
    )


def stage_table(stages: Record) -> str:
    return table([["stage", "count", *TIME_KEYS], *stage_rows(stages)])


def stream_summary(stats: Record) -> str:
    counts = "{submitted} frames: {processed} processed, {dropped} dropped, {failed} failed"
    lines = [counts.format(**stats), stage_table(stats["stages"])]
    if "source" in stats:
        health = "{name}: gaps {gaps} ({gap_seconds:.1f} s in all), lost frames {lost_frames}"
        lines.insert(1, health.format(**stats["source"]))
    return "\n".join(lines)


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


def refuse_overwriting(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    def same(a: Path, b: Path) -> bool:
        return a.samefile(b) if a.exists() and b.exists() else a.resolve() == b.resolve()

    taken = [path for path in inputs if path and path != STDOUT]  # There, - is stdin.
    for output in outputs:
        if output is None:
            continue
        if any(same(output, path) for path in taken):
            raise edgert.InvalidInput(
                f"{output} is already an input or output; choose another name"
            )
        taken.append(output)


def refuse_binary(path: Path) -> None:
    """A slip of the shell must not turn a photo or a model into a log."""
    if path.is_file():
        with path.open("rb") as existing:
            if b"\0" in existing.read(4096):
                raise edgert.InvalidInput(f"{path} exists and is not text; choose another name")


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
