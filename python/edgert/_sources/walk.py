"""What a folder holds. Every name in it ends up in one of the lists, so that none goes unsaid."""

import os
import re
from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

_NAMED_OF_A_KIND = 10  # A data set may have a text file beside each of a million photos.


@dataclass
class Contents:
    """Paths are relative to the folder."""

    files: list[Path] = field(default_factory=list)  # In natural order: frame2 before frame10.
    hidden: list[Path] = field(default_factory=list)  # Files and folders that start with a dot.
    repeats: list[Path] = field(default_factory=list)  # Links back to what is listed already.
    unreadable: dict[Path, str] = field(default_factory=dict)  # Folders, with the reason.

    def passed_over(self, others: list[Path], wanted: str) -> str:
        """Names what is not read, for a message. `others` are the files that are not `wanted`."""
        kinds = {f"not {wanted}": others, "hidden": self.hidden, "listed already": self.repeats}
        return "; ".join(f"{_name_each(paths)} ({why})" for why, paths in kinds.items() if paths)


def walk(folder: Path, excluded: Path | None = None) -> Contents:
    """All that is in and below `folder`, through links too, but not in the folder `excluded`."""
    contents = Contents()
    # A link to a folder above leads back here, by way of everything that lies beside this one.
    entered = set(folder.resolve().parents)
    waiting = deque([Path()])
    while waiting:
        here = waiting.popleft()
        real = (folder / here).resolve()
        if excluded and real.is_relative_to(excluded) and not folder.is_relative_to(excluded):
            continue
        if real in entered:
            contents.repeats.append(here)
            continue
        entered.add(real)
        try:
            names = sorted(path.name for path in (folder / here).iterdir())
        except OSError as error:
            contents.unreadable[here] = str(error)
            continue
        for path in (here / name for name in names):
            if path.name.startswith("."):
                contents.hidden.append(path)
            elif not os.path.isdir(folder / path):  # noqa: PTH112 (Path.is_dir can raise.)
                contents.files.append(path)
            elif (folder / path).is_symlink():
                waiting.append(path)  # Last, so that a folder goes by its own name if it can.
            else:
                waiting.appendleft(path)
    contents.files.sort(key=_natural)
    return contents


def _name_each(paths: Iterable[Path]) -> str:
    """A long run of one suffix ends in a count."""
    kinds: defaultdict[str, list[str]] = defaultdict(list)
    for path in paths:
        kinds[path.suffix.lower()].append(str(path))
    for suffix, names in kinds.items():
        if (more := len(names) - _NAMED_OF_A_KIND) > 1:
            names[_NAMED_OF_A_KIND:] = [f"{more} more {suffix or 'without a suffix'}"]
    return ", ".join(name for names in kinds.values() for name in names)


def _natural(path: Path) -> tuple[list[tuple[str, int]], Path]:
    pieces = re.findall(r"([^0-9]*)([0-9]*)", str(path))
    return [(text.casefold(), int(digits or -1)) for text, digits in pieces], path
