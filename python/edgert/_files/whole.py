"""Files that appear whole or not at all: each is drafted in a private folder, and then moved."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edgert._errors import InvalidInput
from edgert._files.descriptors import fill_closed_descriptors

if TYPE_CHECKING:
    from numpy.typing import NDArray


def write_draft(path: Path, content: bytes | memoryview | str, *, exclusive: bool = False) -> None:
    """Writes a file in a private folder, and raises unless all of it was taken."""
    data = content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content
    with errors_naming(path), path.open("xb" if exclusive else "wb") as file:
        file.write(data)


def copy_draft(source: Path, path: Path) -> None:
    import shutil

    with errors_naming(path):
        shutil.copyfile(source, path)


def npy_bytes(array: NDArray[Any]) -> memoryview:
    """Given a real file, NumPy does not notice that its last block found the disk full."""
    import numpy as np

    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getbuffer()


def write_whole(path: Path, content: bytes | memoryview | str) -> None:
    with written_whole(path) as draft:
        write_draft(draft, content)


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yields `path`'s name in a private folder, where it can be written, read back and checked.

    If the block succeeds, all that the folder holds moves into place. If not, nothing changes.
    """
    if path.exists() and not path.is_file():
        raise InvalidInput(f"cannot write {path}: it is not a regular file")
    target = Path(os.path.realpath(path))  # Writes through a link rather than replacing it.
    with staging_folder(target.parent, str(path)) as folder:
        draft = folder / target.name
        yield draft
        drafts = sorted(folder.iterdir(), key=draft.__eq__)  # Its companions are in place first.
        put_in_place({each: target.with_name(each.name) for each in drafts})


@contextmanager
def staging_folder(destination: Path, what: str) -> Iterator[Path]:
    """A private folder whose files can be renamed into `destination`, which need not exist yet."""
    import shutil  # Here, because it would add to the time that `import edgert` takes.

    fill_closed_descriptors()
    nearest = nearest_folder(destination, what)
    folder = nearest / f".partial-{os.urandom(6).hex()}"
    try:
        try:
            folder.mkdir(0o700)
        except OSError as error:
            raise InvalidInput(f"cannot write {what}: {nearest}: {error.strerror}") from error
        yield folder
    except OSError as error:
        if isinstance(error.filename, str) and Path(error.filename).parent == folder:
            error.filename = str(destination / Path(error.filename).name)
        raise
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def nearest_folder(destination: Path, what: str) -> Path:
    """`destination`, or the folder in which it would be made."""
    nearest = next(each for each in (destination, *destination.parents) if each.exists())
    if not nearest.is_dir():
        raise InvalidInput(f"cannot write {what}: {nearest} is not a folder")
    return nearest


def put_in_place(targets: Mapping[Path, Path], *, removing: Iterable[Path] = ()) -> None:
    """Removes earlier files, and then renames each draft to its target, in order.

    A draft takes the mode and owner of what it replaces. All that needs space comes before the
    first change, and the changes are seen through even if a signal comes.
    """
    removed = list(removing)
    for draft, target in targets.items():
        if target.is_dir() and not draft.is_dir():
            raise InvalidInput(f"cannot write {target}: it is not a regular file")
        if removed or target.is_file():
            sync(draft)  # Else a power cut could leave neither the old file nor the new.
        if target.is_file():
            inherit_access(draft, target.stat())
    for folder in {target.parent for target in targets.values()}:
        folder.mkdir(parents=True, exist_ok=True)

    def change() -> None:
        for path in removed:
            path.unlink(missing_ok=True)
        for draft, target in targets.items():
            if draft.exists():
                draft.replace(target)

    try:
        change()
    except (KeyboardInterrupt, SystemExit):
        change()
        raise


def sync(path: Path) -> None:
    """Waits until a file, or a folder's list of names, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        with errors_naming(path):
            os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def errors_naming(path: Path) -> Iterator[None]:
    """The system's error for a full disk names no file."""
    try:
        yield
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, str(path)) from None


def inherit_access(draft: Path, earlier: os.stat_result) -> None:
    """Gives `draft` the mode, owner and group of the file that it replaces."""
    # Only root can give a file away, and some file systems have no owners or modes.
    for owner, group in ((-1, earlier.st_gid), (earlier.st_uid, -1)):
        with suppress(OSError):
            os.chown(draft, owner, group)
    with suppress(PermissionError):
        draft.chmod(earlier.st_mode & 0o777)
