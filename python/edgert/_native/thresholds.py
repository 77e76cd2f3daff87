"""The TOML file of thresholds. Users keep these for years: docs/dms-formats.md has the rules."""

from __future__ import annotations

import difflib
import sys
from collections.abc import Mapping
from typing import Any

from edgert._core import EventDetector
from edgert._errors import InvalidInput
from edgert._extras import require
from edgert._files import PathLike, read_text

_VERSION = 1
_LARGEST_BYTES = 1 << 20


def read_thresholds(path: PathLike) -> dict[str, Any]:
    """The thresholds that the file sets, checked."""
    text = read_text(path, "thresholds file", limit=_LARGEST_BYTES)
    toml = require("tomllib" if sys.version_info >= (3, 11) else "tomli", "dms")
    try:
        values: dict[str, Any] = toml.loads(text)
        version = values.pop("version", _VERSION)
        if version != _VERSION:
            raise InvalidInput(f"its version is {version!r}, but this release reads {_VERSION}")
        _check_names(values)
        EventDetector(values)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"cannot read the thresholds in {path}: {error}") from None
    return values


def load_thresholds(
    path: PathLike | None, changes: Mapping[str, float | None]
) -> dict[str, float | None]:
    """Every threshold: the defaults, then the file's, then `changes`."""
    _check_names(changes)
    return EventDetector({**(read_thresholds(path) if path else {}), **changes}).thresholds


def _check_names(values: Mapping[str, Any]) -> None:
    known = EventDetector().thresholds
    for name, value in values.items():
        if isinstance(value, dict):
            raise InvalidInput(f"[{name}] is a table, but thresholds stand at the top level")
        if name not in known and (close := difflib.get_close_matches(name, known, 1)):
            raise InvalidInput(f"unknown threshold {name!r}; did you mean {close[0]}?")
