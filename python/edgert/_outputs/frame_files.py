"""A folder with a mask, tensors or a picture for each frame of one run, and never of two."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from edgert._files.outputs import FileKind, Output, starts_with
from edgert._files.whole import (
    inherit_access,
    nearest_folder,
    put_in_place,
    staging_folder,
    write_draft,
)
from edgert._outputs.masks import MASK
from edgert._outputs.pictures import PICTURE

# Takes the files of one frame, by their names.
SaveFiles = Callable[[Mapping[str, memoryview]], None]

_TENSOR = FileKind("a tensor", starts_with(rb"\x93NUMPY"))
_FILES = {
    "mask": (re.compile(r"[0-9]{6,}\.png"), MASK),
    "raw": (re.compile(r"[0-9]{6,}\.[0-9]+\.[\w-]*\.npy", re.ASCII), _TENSOR),
    "drawn": (re.compile(r"[0-9]{6,}\.[\w-]*\.jpg"), PICTURE),
}


def mask_name(index: int) -> str:
    return f"{index:06d}.png"


def tensor_name(index: int, position: int, name: str) -> str:
    """A tensor's own name may hold anything, slashes included."""
    safe = re.sub(r"[^\w-]+", "_", name, flags=re.ASCII)[:100]
    return f"{index:06d}.{position}.{safe}.npy"


def picture_name(index: int, original: Path) -> str:
    """Pictures in two subfolders may have one name, and so may the pages of one file."""
    safe = re.sub(r"[^\w-]+", "_", original.stem)[:50]
    return f"{index:06d}.{safe}.jpg"


class FrameFiles:
    def __init__(self, folder: Path, kind: str) -> None:
        """`kind` is "mask", "raw" or "drawn"."""
        nearest_folder(folder, f"results to {folder}")
        self._folder = folder
        self.earlier: list[Path] = []  # Of any kind.
        self.at_stake: list[Output] = []  # Those, and any other file that has a result's name.
        for path in sorted(folder.iterdir()) if folder.is_dir() else ():
            for owner, (pattern, file_kind) in _FILES.items():
                if not pattern.fullmatch(path.name):
                    continue
                if is_ours := path.is_file() and file_kind.recognises(path):
                    self.earlier.append(path)
                if is_ours or owner == kind:
                    self.at_stake.append((path, file_kind))

    @contextmanager
    def saving(self, *, at_once: bool) -> Iterator[SaveFiles]:
        """An earlier run's files stay until the block has succeeded, and then all go.

        `at_once` is for a reader who follows the run: they go when the first frame's are whole.
        """
        waiting: dict[Path, Path] = {}
        earlier, drafts = set(self.earlier), None
        access = {path.name: path.stat() for path in earlier}

        def publish() -> None:
            put_in_place(waiting, removing=earlier.difference(waiting.values()))
            waiting.clear()
            earlier.clear()

        def save(files: Mapping[str, memoryview]) -> None:
            nonlocal drafts
            drafts = drafts or stack.enter_context(
                staging_folder(self._folder, f"results to {self._folder}")
            )
            for name, content in files.items():
                write_draft(drafts / name, content)
                if name in access:
                    inherit_access(drafts / name, access[name])
                waiting[drafts / name] = self._folder / name
            if at_once or not self.at_stake:
                publish()

        with ExitStack() as stack:
            yield save
            if waiting:
                publish()
