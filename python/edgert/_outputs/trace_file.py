"""A stream's trace, as a file for Chrome's viewer."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile

from edgert._core import Trace
from edgert._files import refuse_binary, written_whole


@contextmanager
def trace_file(path: Path) -> Iterator[Trace]:
    """Written after a failure too, which is when it is wanted most."""
    refuse_binary(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    TemporaryFile(dir=path.parent).close()  # A bad folder fails now, and not after the run.
    trace = Trace()
    try:
        yield trace
    finally:
        with written_whole(path) as partial:
            partial.write_text(trace.to_json(), "utf-8", "replace")
