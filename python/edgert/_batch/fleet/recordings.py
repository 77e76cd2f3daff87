"""Finds the recordings in a folder."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from edgert._errors import FileNotFound, InvalidInput
from edgert._files import may_hold_password
from edgert._sources.open import VIDEO_SUFFIXES


@dataclass
class Listing:
    """Paths are relative to the folder."""

    recordings: list[Path] = field(default_factory=list)
    ignored: list[Path] = field(default_factory=list)  # Other files, and links to folders.
    unreadable: dict[Path, str] = field(default_factory=dict)  # Folders, with the reason.


def list_recordings(folder: Path, excluded: Path) -> Listing:
    """What is in and below `folder`, without hidden names or the folder `excluded`."""
    if may_hold_password(folder):
        raise InvalidInput("the source looks like a URL, but --out needs a folder of recordings")
    if not folder.exists():
        raise FileNotFound(f"the folder {folder} does not exist")
    if not folder.is_dir():
        raise InvalidInput(f"{folder} is a file, but --out needs a folder of recordings")
    listing = Listing()

    def note(error: OSError) -> None:
        listing.unreadable[Path(error.filename).relative_to(folder)] = str(error)

    for parent, folders, files in os.walk(folder, onerror=note):
        here = Path(parent).relative_to(folder)
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith(".") and Path(parent, name).resolve() != excluded
        )
        listing.ignored += [here / name for name in folders if Path(parent, name).is_symlink()]
        for path in (here / name for name in sorted(files) if not name.startswith(".")):
            is_video = path.suffix.lower() in VIDEO_SUFFIXES
            (listing.recordings if is_video else listing.ignored).append(path)
    if not listing.recordings and not listing.unreadable:
        raise InvalidInput(
            f"the folder {folder} holds no recording ({' '.join(sorted(VIDEO_SUFFIXES))})"
        )
    return listing
