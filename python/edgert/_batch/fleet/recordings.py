"""Finds the recordings in a folder."""

import os
from dataclasses import dataclass
from pathlib import Path

from edgert._errors import FileNotFound, InvalidInput
from edgert._files import may_hold_password
from edgert._sources.image_formats import IMAGE_SUFFIXES, is_image
from edgert._sources.open import VIDEO_SUFFIXES, open_source
from edgert._sources.walk import walk


@dataclass
class Listing:
    """Paths are relative to the folder."""

    recordings: list[Path]
    ignored: list[Path]  # Other files, and links back to what is listed already.
    passed_over: str  # Names those, and all that is hidden.
    unreadable: dict[Path, str]  # What could not be looked into, with the reason.


def list_recordings(folder: Path, excluded: Path) -> Listing:
    """What is in and below `folder`, without the folder `excluded`."""
    if may_hold_password(folder):
        raise InvalidInput("the source looks like a URL, but --out needs a folder of recordings")
    if not folder.exists():
        raise FileNotFound(f"the folder {folder} does not exist")
    if not folder.is_dir():
        raise InvalidInput(f"{folder} is a file, but --out needs a folder of recordings")
    contents = walk(folder, excluded)
    recordings: list[Path] = []
    others: list[Path] = []
    for name in contents.files:
        try:
            (recordings if _is_recording(folder / name) else others).append(name)
        except OSError as error:
            contents.unreadable[name] = str(error)
    passed_over = contents.passed_over(others, "videos")
    if not recordings and not contents.unreadable:
        raise InvalidInput(
            f"the folder {folder} holds no recording: {passed_over or 'it is empty'}"
        )
    return Listing(recordings, others + contents.repeats, passed_over, contents.unreadable)


def holds_only_recordings(folder: Path) -> bool:
    """Whether it is a folder with videos and without pictures, by their suffixes."""
    if not os.path.isdir(folder):  # noqa: PTH112 (Path.is_dir can raise.)
        return False
    suffixes = {path.suffix.lower() for path in walk(folder).files}
    suffixes -= VIDEO_SUFFIXES & IMAGE_SUFFIXES  # A GIF could be either.
    return bool(suffixes & VIDEO_SUFFIXES) and not suffixes & IMAGE_SUFFIXES


def _is_recording(path: Path) -> bool:
    """By its suffix, so that a damaged one fails, or else because a frame of it decodes."""
    if path.suffix.lower() in VIDEO_SUFFIXES:
        return True
    if is_image(path) or not path.is_file():
        return False
    try:
        with open_source(path) as source:
            return next(iter(source), None) is not None
    except InvalidInput:
        return False
