"""The output folder, in which a run replaces the last run's files and nothing else.

Scripts that score the results list the folder, so it holds no manifest. Instead, one run's files
all get the same modification time as its infer_time.txt.
"""

import os
import re
import time
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from edgert._errors import InvalidInput
from edgert._files.whole import put_in_place, staging_folder

TIMES_FILE = "infer_time.txt"
_RESULT_NAME = re.compile(r".+\.[0-9]+\.(bin|npy)", re.DOTALL)


@contextmanager
def replacing_results(
    folder: Path, names: Sequence[str], inputs: Iterable[Path], *, overwrite: bool
) -> Iterator[Path]:
    """Yields a private folder to write `names` into. They move to `folder` if the block succeeds.

    `inputs` are the files that the run reads, which are never replaced or removed.
    """
    target = folder.resolve()
    read = {path.name for path in map(Path.resolve, inputs) if path.parent == target}
    _refuse_clashes(folder, [*names, TIMES_FILE], read, overwrite=overwrite)
    with staging_folder(target, f"results to {folder}") as draft:
        yield draft
        earlier = _earlier_results(target, kept={*names, *read})
        stamp = time.time_ns()
        # The times go first: should this be cut short, the next run still knows what is its own.
        targets = {draft / name: target / name for name in (TIMES_FILE, *names)}
        for file in targets:
            os.utime(file, ns=(stamp, stamp))
        put_in_place(targets, removing=earlier)


def _refuse_clashes(folder: Path, names: Sequence[str], read: set[str], *, overwrite: bool) -> None:
    # The files of pyacl_infer.py, and copied ones, have no common time to tell them by.
    holds_results = (folder / TIMES_FILE).is_file()
    present = {path.name for path in folder.iterdir()} if folder.is_dir() else set()
    for name in names:
        if name not in present:
            continue
        path, remedy = folder / name, "choose another folder"
        if name in read:
            why = "is one of this run's inputs"
        elif path.is_symlink() or not path.is_file():
            why = "is not the result of an earlier run"
        elif not holds_results and not overwrite:
            why, remedy = "is not the result of an earlier run", f"{remedy}, or give --overwrite"
        else:
            continue
        raise InvalidInput(f"{path} {why}, and would be replaced; {remedy}")


def _earlier_results(folder: Path, kept: set[str]) -> list[Path]:
    if not (folder / TIMES_FILE).is_file():
        return []
    stamp = (folder / TIMES_FILE).stat().st_mtime_ns
    earlier, others = [], []
    for path in folder.iterdir():
        if path.name in kept or not _RESULT_NAME.fullmatch(path.name):
            continue
        if path.is_file() and path.lstat().st_mtime_ns == stamp:
            earlier.append(path)
        else:
            others.append(path.name)
    if others:
        warnings.warn(
            f"{folder} still holds {len(others)} file(s) named like results, such as "
            f"{min(others)}, that the last run did not write",
            stacklevel=1,
        )
    return earlier
