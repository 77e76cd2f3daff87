"""Printing: results to stdout, notes and progress to stderr."""

import json
import sys
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path

import click
from tqdm import tqdm

from edgert._files import STDOUT
from edgert._outputs.json_lines import LineTarget
from edgert._streams.progress import Item

# tqdm's own lock can be a named semaphore, which a kill would leave behind.
tqdm.set_lock(threading.RLock())


def print_json(report: object) -> None:
    click.echo(json.dumps(report, indent=2, allow_nan=False))


def progress(items: Iterable[Item], total: int | None, unit: str) -> Iterator[Item]:
    """Shows a bar if stderr is a terminal."""
    with tqdm(items, total=total, unit=unit, leave=False, disable=None) as bar:
        yield from bar


def note(text: str) -> None:
    """Prints to stderr without tearing a progress bar."""
    tqdm.write(text, file=sys.stderr)


def print_line(text: str) -> None:
    """Prints a result without tearing a progress bar."""
    encoding = sys.stdout.encoding
    tqdm.write(text.encode(encoding, "backslashreplace").decode(encoding), file=sys.stdout)
    sys.stdout.flush()  # Whoever reads a camera's results through a pipe needs them now.


def line_target(path: Path | None) -> LineTarget:
    return print_line if path == STDOUT else path
