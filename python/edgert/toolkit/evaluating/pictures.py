"""A folder's pictures, found by the names that labels give them."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from edgert._errors import InvalidInput


def parts_of(name: str) -> tuple[str, ...]:
    """Labels are made on other systems, which differ in case, accents and separators."""
    plain = unicodedata.normalize("NFC", name.replace("\\", "/")).casefold()
    return tuple(part for part in PurePosixPath(plain).parts if part not in ("/", ".."))


class Pictures:
    def __init__(self, folder: Path, paths: Sequence[Path]) -> None:
        self.folder, self.paths = folder, paths
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        for path in paths:
            for name in {path.name, path.stem}:
                self._by_name["".join(parts_of(name))].append(path)

    def find_all(self, names: Sequence[str], truth: Path) -> list[Path | None]:
        """A name may lack its suffix. Its folders must agree, unless those of no name do."""
        for with_folders in (True, False):
            found = [self._find(name, truth, with_folders=with_folders) for name in names]
            if any(found):
                return found
        example = f", such as {names[0]!r}," if names else ""
        raise InvalidInput(f"none of the pictures that {truth} names{example} is in {self.folder}")

    def _find(self, name: str, truth: Path, *, with_folders: bool) -> Path | None:
        *folders, last = parts_of(name) or [""]
        found = self._by_name.get(last, [])
        if with_folders and folders:
            found = [path for path in found if _lies_in(path, folders)]
        if len(found) > 1:
            exact = [path for path in found if path == self.folder / name]
            if not exact:
                raise InvalidInput(f"{name!r} in {truth} may be {found[0]} or {found[1]}")
            found = exact
        return found[0] if found else None


def _lies_in(path: Path, folders: list[str]) -> bool:
    own = parts_of(str(path.absolute().parent))
    return all(a == b for a, b in zip(reversed(own), reversed(folders), strict=False))
