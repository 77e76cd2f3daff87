"""An image file or a folder of them, as the frames of a recording.

An image is known by its suffix, or else by its contents. An animation gives each frame at its own
time, and a TIFF or a HEIC each of its pages. Previews are left out.

A folder is read in natural order, with frame2 before frame10. Subfolders are included, linked ones
too, and each is read once. Other files, hidden names and links back to what is listed already are
named in a warning of the logger `edgert.source`; after ten of one suffix, it gives their count. An
image or a subfolder that cannot be read raises InvalidInput after the last frame of the others.
"""

import logging
from collections.abc import Generator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from edgert._core import Frame
from edgert._errors import InvalidInput, MissingExtra
from edgert._sources.image_formats import is_image
from edgert._sources.images import count_frames, read_frames
from edgert._sources.options import SourceOptions
from edgert._sources.source import Source, stamped
from edgert._sources.walk import walk

# What one file can raise without being a reason to stop at it.
FILE_FAULTS = (InvalidInput, MissingExtra, OSError)


class ImageFolder(NamedTuple):
    images: list[Path]
    passed_over: str | None  # A note that names everything else in the folder.
    faults: list[str]  # One for each file or subfolder that could not be looked into.


def list_images(folder: Path) -> ImageFolder:
    """The images in and below `folder`, with frame2 before frame10. Raises if there is none."""
    contents = walk(folder)
    images: list[Path] = []
    others: list[Path] = []
    faults = list(contents.unreadable.values())
    for name in contents.files:
        try:
            (images if is_image(folder / name) else others).append(name)
        except OSError as error:
            faults.append(str(error))
    rest = contents.passed_over(others, "images")
    if not images:
        found = "; ".join(filter(None, [rest, *faults])) or "it is empty"
        raise InvalidInput(f"the folder {folder} holds no image: {found}")
    note = f"in {folder}, passed over {rest}" if rest else None
    return ImageFolder([folder / name for name in images], note, faults)


def open_image_file(path: Path, options: SourceOptions) -> Source:
    """An animation has its own times. The pages of a document have none."""
    rest = read_frames(path, timed=True)
    first, count = next(rest), count_frames(path)
    files: list[Path] = []

    def frames() -> Generator[Frame, None, None]:
        for frame in chain([first], rest):
            files.append(path)
            yield frame

    return Source(
        str(path),
        stamped(frames(), options.fps),
        count=count,
        fps=options.fps,
        files=files,
        lacks_times=count != 1 and first.timestamp is None and not options.fps,
        release=rest.close,
    )


def open_folder(folder: Path, options: SourceOptions) -> Source:
    (paths, passed_over, faults), fps = list_images(folder), options.fps
    if passed_over:
        logging.getLogger("edgert.source").warning("%s", passed_over)
    files: list[Path] = []

    def frames() -> Generator[Frame, None, None]:
        total = len(paths) + len(faults)
        index = 0  # Counts a lost frame too, so that it does not make the later ones early.
        for path in paths:
            try:
                for frame in read_frames(path):
                    files.append(path)
                    yield frame.with_tags(timestamp=index / fps if fps else None)
                    index += 1
            except FILE_FAULTS as error:
                faults.append(str(error))
                index += 1
        if faults:
            raise InvalidInput(
                f"{len(faults)} of {total} images were left out: {'; '.join(faults)}"
            )

    return Source(
        str(folder), frames(), count=len(paths), fps=fps, files=files, lacks_times=not fps
    )
