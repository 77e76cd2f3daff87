"""A stream's trace, as a file for Chrome's viewer."""

from pathlib import Path

from edgert._core import Trace
from edgert._files.outputs import FileKind, starts_with
from edgert._files.whole import write_whole
from edgert._streams.results import Results

TRACE = FileKind("a trace", starts_with(rb'\{"traceEvents":\[\n(\]\}|\{"name":"process_name")'))


def save_trace(trace: Trace, results: Results, path: Path) -> None:
    """For after a failure too, which is when it is wanted most, unless no frame ever ran."""
    if results.stats.processed or results.stats.failed:
        write_whole(path, trace.to_json())
