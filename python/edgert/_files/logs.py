"""Files that grow by whole lines."""

from __future__ import annotations

import json
import mmap
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import FileIO
from pathlib import Path

from edgert._files.descriptors import descriptor_named, fill_closed_descriptors
from edgert._files.outputs import FileKind, is_stream
from edgert._files.whole import errors_naming, written_whole


class LogFile:
    def __init__(self, file: FileIO, path: Path) -> None:
        self._file = file
        self._path = path

    def add(self, line: str) -> None:
        """If the disk fills, the part of the line that fitted is taken back."""
        data, written = f"{line}\n".encode(), 0
        with errors_naming(self._path):
            try:
                while written < len(data):
                    written += os.write(self._file.fileno(), data[written:])
            finally:
                if 0 < written < len(data) and self._file.seekable():
                    self._file.truncate(self._file.seek(-written, os.SEEK_CUR))


@contextmanager
def open_log(path: Path, kind: FileKind, *, grows: bool) -> Iterator[LogFile]:
    """Lines can be read as they come, unless they are to replace something.

    With `grows`, they are added to an earlier log of their `kind`, and replace any other file at
    once. Without it, an earlier file stays until the block has succeeded.
    """
    fill_closed_descriptors()
    with ExitStack() as stack:
        if (descriptor := descriptor_named(path)) is not None:
            file = FileIO(descriptor, "w", closefd=False)
        elif is_stream(path) or not path.exists() or path.stat().st_size == 0:
            path.parent.mkdir(parents=True, exist_ok=True)
            file = FileIO(path, "a")
        elif not grows:
            file = FileIO(stack.enter_context(written_whole(path)), "a")
        elif kind.recognises(path):
            _end_last_line(path)
            file = FileIO(path, "a")
        else:
            with written_whole(path) as draft:
                file = FileIO(draft, "a")
        yield LogFile(stack.enter_context(file), path)


def _end_last_line(path: Path) -> None:
    """A power cut can leave half a line, or zeros, which would stop a replay in the middle."""
    with errors_naming(path), path.open("r+b") as file:
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            start = content.rfind(b"\n") + 1
            rest = content[start:]
        if not rest:
            return
        with suppress(ValueError):
            json.loads(rest)
            file.seek(0, os.SEEK_END)
            file.write(b"\n")
            return
        file.truncate(start)
