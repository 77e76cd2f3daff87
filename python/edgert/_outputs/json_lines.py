"""JSON Lines, in a file that grows by whole lines."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from edgert._core import _to_json
from edgert._files.logs import open_log
from edgert._files.outputs import FileKind, starts_with

JsonObject = Mapping[str, Any]
# A file, a function that takes each line without its ending, or nowhere.
LineTarget = Path | Callable[[str], None] | None


def log_kind(name: str, first: str, *others: str) -> FileKind:
    """Its first line opens with the field `first`, and has one of `others` or is cut off."""
    pattern = rf'\{{"{first}": [^\n]*("({"|".join(others)})": |(?<!\}})\Z)'
    return FileKind(name, starts_with(pattern.encode()), may_be_stream=True)


class JsonLines:
    """The file is not touched until `begin`, or the first line."""

    def __init__(self, open_target: Callable[[], Callable[[str], None] | None]) -> None:
        self._open_target = open_target

    @cached_property
    def _add(self) -> Callable[[str], None] | None:
        return self._open_target()

    def begin(self) -> None:
        _ = self._add

    def write(self, fields: JsonObject) -> None:
        if self._add:
            self._add(_to_json(fields))


@contextmanager
def json_lines(target: LineTarget, kind: FileKind, *, grows: bool) -> Iterator[JsonLines]:
    """`grows` is for a live source, whose earlier lines cannot be made again."""
    with ExitStack() as stack:

        def open_target() -> Callable[[str], None] | None:
            if isinstance(target, Path):
                return stack.enter_context(open_log(target, kind, grows=grows)).add
            return target

        yield JsonLines(open_target)
