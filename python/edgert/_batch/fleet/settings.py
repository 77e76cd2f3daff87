"""What a fleet's results depend on, so that one folder never mixes two kinds of run."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from edgert._core import sidecar_path, weight_files

# These say how fast it runs, or where this machine keeps things, as any `*_library` does.
_NOT_SETTINGS = {
    "engine", "threads", "inter_threads", "timeout", "strict", "cache_dir", "firmware", "plugins",
    "self_test",
}  # fmt: skip


class Settings:
    def __init__(self, values: Mapping[str, Any], *, defaults: Mapping[str, Any]) -> None:
        """`defaults` stand in for what a summary lacks because its release did not know it."""
        self.values, self._defaults = json.loads(json.dumps([values, defaults], allow_nan=False))

    def changes_since(self, stored: Mapping[str, Any]) -> list[str]:
        return _changes(stored, self.values, self._defaults)


def result_keywords(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a task's keywords that may change its results, which a new one is taken to do."""
    return {
        name: value
        for name, value in keywords.items()
        if name not in _NOT_SETTINGS and not name.endswith("_library")
    }


def model_hashes(model: Path) -> dict[str, str]:
    """A model counts by its contents, wherever it lies.

    A sidecar holds the recipe. For a link, it may lie beside the file that the link leads to.
    """
    sidecar = sidecar_path(model)
    files = {
        "model": model,
        "sidecar": sidecar if sidecar.exists() else sidecar_path(model.resolve()),
    }
    for number, weights in enumerate(weight_files(model)):
        files[f"weights {number + 1}" if number else "weights"] = weights
    return {
        role: hashlib.sha256(path.read_bytes()).hexdigest()
        for role, path in files.items()
        if path.is_file()
    }


def _changes(
    then: Mapping[str, Any], now: Mapping[str, Any], defaults: Mapping[str, Any]
) -> list[str]:
    changes = []
    for key in sorted({*then, *now}):
        default = defaults.get(key)
        before, after = then.get(key, default), now.get(key)
        if isinstance(before, dict) and isinstance(after, dict):
            changes += [f"{key}.{change}" for change in _changes(before, after, default or {})]
        elif before != after:
            changes.append(f"{key} was {json.dumps(before)} and is now {json.dumps(after)}")
    return changes
