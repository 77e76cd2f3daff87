"""Reads an info file: lines of `key path shape`. Nothing in it is ever evaluated."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from edgert._errors import InvalidInput
from edgert._files import read_text

MOST_BYTES = 64 << 20
_LONGEST_LINE = 8192
_MOST_AXES = 32
_MOST_WORDS_IN_PATH = 32

_FIELD = re.compile(r'"([^"]*)"(?!\S)|(\S+)')
_SIDE = r"-?[0-9]{1,18}"
_BRACKETED = re.compile(r'"?(?:torch\.Size\(\[([^]]*)\]\)|\(([^)]*)\)|\[([^]]*)\])"?(?!\S)')
_BARE = re.compile(rf'"?({_SIDE}(?:\s*[,x]\s*{_SIDE})*,?)"?(?!\S)')


@dataclass(frozen=True, slots=True)
class Entry:
    """One input of one sample."""

    line: int
    key: str
    path: str
    shape: tuple[int, ...] | None  # One side may be -1, for the file's size to settle.


def read_info_file(path: Path, encoding: str) -> list[Entry]:
    text = read_text(path, "info file", encoding=encoding, limit=MOST_BYTES)
    return parse_info(text, str(path), os.path.isfile)


def parse_info(text: str, name: str, is_file: Callable[[str], bool]) -> list[Entry]:
    """`is_file` settles where a path that holds spaces ends."""
    entries = []
    for number, line in _lines(text):
        try:
            entries.append(_parse_line(number, line, is_file))
        except InvalidInput as error:
            raise InvalidInput(f"{name}, line {number}: {error}") from None
    if not entries:
        raise InvalidInput(f"{name} lists no sample; each line must be: key path shape")
    return entries


def _lines(text: str) -> Iterator[tuple[int, str]]:
    for number, raw in enumerate(re.split(r"\r\n|\n|\r", text), 1):
        # Joined files have a byte-order mark in the middle, and DOS ends one with Ctrl-Z.
        line = raw.strip("\ufeff\x1a").strip()
        # "#1" is a key.
        if line and line.split(maxsplit=1)[0].strip("#"):
            yield number, line


def _parse_line(number: int, line: str, is_file: Callable[[str], bool]) -> Entry:
    if "\0" in line:
        raise InvalidInput("it is not text; save the file as UTF-8, or give --encoding")
    if len(line) > _LONGEST_LINE:
        raise InvalidInput(f"it is past the limit of {_LONGEST_LINE} characters")
    first, *words = islice(_FIELD.finditer(line), 1 + _MOST_WORDS_IN_PATH)
    if not words:
        raise InvalidInput(
            f"it must be a key, a path and a shape with spaces between: {line[:80]!r}"
        )
    key = _text(first)
    if not key or "/" in key:
        raise InvalidInput(
            f"the key {key[:80]!r} starts a file's name, so it cannot be empty or hold /"
        )
    path, end = _text(words[0]), words[0].end()
    if words[0][1] is None and not is_file(path):
        longer = ((line[words[0].start() : word.end()], word.end()) for word in words[1:])
        path, end = next((each for each in longer if is_file(each[0])), (path, end))
    if not is_file(path):
        raise InvalidInput(
            f"there is no file {path[:300]!r}; a relative path starts at the working folder"
        )
    return Entry(number, key, path, _parse_shape(line[end:].lstrip()))


def _text(field: re.Match[str]) -> str:
    return field[2] or field[1]


def _parse_shape(columns: str) -> tuple[int, ...] | None:
    """Columns after the shape are left alone."""
    if not columns:
        return None
    if found := _BRACKETED.match(columns) or _BARE.match(columns):
        inner = "".join(filter(None, found.groups())).strip()
        sides = (
            [side.strip() for side in re.split("[,x]", inner.removesuffix(","))] if inner else []
        )
        if len(sides) <= _MOST_AXES and all(re.fullmatch(_SIDE, side) for side in sides):
            shape = tuple(map(int, sides))
            if [side for side in shape if side < 0] in ([], [-1]):
                return shape
    raise InvalidInput(f"the shape {columns[:80]!r} must be whole numbers, such as (1,3,224,224)")
