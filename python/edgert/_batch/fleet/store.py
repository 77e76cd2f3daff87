"""The output folder, which is also the only record of what has been done.

A recording's results are written in a scratch folder and moved into place by one rename, by the
process that holds the lock. So a kill at any moment leaves each recording done or not begun, and
a worker that outlives its run can do no harm. Where there are earlier results, the folder stays,
since the user may keep files in it, and its summary asks for a retry until all is replaced.
"""

from __future__ import annotations

import fcntl
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edgert._batch.fleet.settings import Settings
from edgert._core import __version__
from edgert._errors import InvalidInput
from edgert._files import read_text
from edgert._files.whole import put_in_place, sync, write_draft

FORMAT = 1
SUMMARY = "summary.json"
_PRIVATE = ".edgert"
_LARGEST_SUMMARY = 1 << 28  # Bytes. It may list a file for each frame.
_FIELDS = {"recording": dict, "settings": dict, "files": dict, "results": dict}


@dataclass(frozen=True)
class Recording:
    name: Path  # Relative to the folder of recordings.
    path: Path
    size: int
    modified_ns: int

    @classmethod
    def find(cls, folder: Path, name: Path) -> Recording:
        status = (folder / name).stat()
        return cls(name, folder / name, status.st_size, status.st_mtime_ns)


class Store:
    def __init__(self, folder: Path, settings: Settings) -> None:
        self._folder = folder
        self._settings = settings
        self._scratch = folder / _PRIVATE / "partial"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The kernel lets go of the lock when its holder dies, so it cannot go stale."""
        if self._folder.exists() and not self._folder.is_dir():
            raise InvalidInput(f"cannot write into {self._folder}: it is not a folder")
        (self._folder / _PRIVATE).mkdir(parents=True, exist_ok=True)
        with (self._folder / _PRIVATE / "lock").open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InvalidInput(
                    f"another run is writing into {self._folder}; wait for it, or end it"
                ) from None
            shutil.rmtree(self._scratch, ignore_errors=True)
            try:
                yield
            finally:
                shutil.rmtree(self._scratch, ignore_errors=True)

    def earlier_results(self, recording: Recording) -> Mapping[str, Any] | None:
        """What an earlier run found, if it still holds. Raises where runs would be mixed."""
        target = self._folder / recording.name
        summary = _read_summary(target / SUMMARY)
        if summary is None:
            return None
        if changes := self._settings.changes_since(summary["settings"]):
            raise InvalidInput(
                f"{target} was made with other settings ({'; '.join(changes)}); "
                "use those, or choose another --out"
            )
        then = summary["recording"]
        if (then.get("size"), then.get("modified_ns")) != (recording.size, recording.modified_ns):
            if then.get("path") != str(recording.path):
                raise InvalidInput(
                    f"{target} holds the results of {then.get('path')}, which is not "
                    f"{recording.path}; choose another --out"
                )
            return None
        if summary["results"].get("retry"):
            return None
        return summary["results"] if _sizes(target).items() >= summary["files"].items() else None

    def begin(self, recording: Recording) -> Path:
        """Returns an empty folder for new results. Earlier ones stay until those are committed."""
        target = self._folder / recording.name
        self._scratch.mkdir(exist_ok=True)
        is_ours = (target / SUMMARY).is_file()
        if not is_ours and target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise InvalidInput(f"{target} is in the way, and has no {SUMMARY}; move or delete it")
        (partial := self._scratch_name()).mkdir()
        return partial

    def commit(self, recording: Recording, partial: Path, results: Mapping[str, Any]) -> None:
        summary = {
            "format": FORMAT,
            "edgert": __version__,
            "recording": {
                "path": str(recording.path),
                "size": recording.size,
                "modified_ns": recording.modified_ns,
            },
            "settings": self._settings.values,
            "files": _sizes(partial),
            "results": results,
        }
        _write_summary(partial / SUMMARY, summary)
        # Without this, a power cut could leave the new name on empty files.
        for path in (*partial.iterdir(), partial):
            sync(path)
        target = self._folder / recording.name
        if (target / SUMMARY).is_file():
            self._replace(target, partial, summary)
        else:
            put_in_place({partial: target})

    def _replace(self, target: Path, partial: Path, summary: Mapping[str, Any]) -> None:
        new = summary["files"]
        # With a damaged summary, only the names of results are known to be ours.
        listed = (_read_summary(target / SUMMARY) or summary)["files"]
        old = {name: size for name, size in _sizes(target).items() if name in listed}
        for name in new.keys() - old.keys():
            if os.path.lexists(target / name):
                raise FileExistsError(f"{target / name} is in the way; move or delete it")
        unfinished = self._scratch_name()
        _write_summary(unfinished, {**summary, "files": old | new, "results": {"retry": True}})
        put_in_place({unfinished: target / SUMMARY})
        sync(target)
        stale = [target / name for name in old.keys() - new.keys()]
        put_in_place({partial / name: target / name for name in new}, removing=stale)
        sync(target)
        put_in_place({partial / SUMMARY: target / SUMMARY})

    def abandon(self, partial: Path) -> None:
        shutil.rmtree(partial, ignore_errors=True)

    def _scratch_name(self) -> Path:
        return self._scratch / os.urandom(8).hex()


def _write_summary(path: Path, summary: Mapping[str, Any]) -> None:
    write_draft(path, json.dumps(summary, indent=2, allow_nan=False) + "\n")


def _read_summary(path: Path) -> dict[str, Any] | None:
    """None if it is absent or damaged, so that the recording is done again."""
    try:
        if not path.is_file():
            return None
        summary = json.loads(read_text(path, "summary", limit=_LARGEST_SUMMARY))
    except (ValueError, RecursionError):
        return None
    version = summary.get("format") if isinstance(summary, dict) else None
    if version != FORMAT:
        raise InvalidInput(
            f"{path} has format {version!r}, but this edgert reads format {FORMAT}; "
            "upgrade edgert, or choose another --out"
        )
    whole = all(isinstance(summary.get(key), kind) for key, kind in _FIELDS.items())
    return dict(summary) if whole else None


def _sizes(folder: Path) -> dict[str, int]:
    return {path.name: path.stat().st_size for path in sorted(folder.iterdir()) if path.is_file()}
