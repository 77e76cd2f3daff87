"""A folder of images, as the frames of a recording."""

import re
from collections.abc import Generator
from pathlib import Path

from edgert._core import Frame
from edgert._errors import InvalidInput
from edgert._sources.images import IMAGE_SUFFIXES, read_image
from edgert._sources.options import SourceOptions
from edgert._sources.source import Source


def list_images(folder: Path) -> list[Path]:
    """The images in and below `folder`, with frame2 before frame10. Hidden files are left out."""

    def natural(path: Path) -> list[tuple[str, int]]:
        pieces = re.findall(r"([^0-9]*)([0-9]*)", str(path.relative_to(folder)))
        return [(text.casefold(), int(digits or -1)) for text, digits in pieces]

    found = [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in IMAGE_SUFFIXES
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and not path.is_dir()
    ]
    if not found:
        raise InvalidInput(
            f"the folder {folder} holds no image ({' '.join(sorted(IMAGE_SUFFIXES))})"
        )
    return sorted(found, key=natural)


def open_folder(folder: Path, options: SourceOptions) -> Source:
    paths, fps = list_images(folder), options.fps
    files: list[Path] = []

    def frames() -> Generator[Frame, None, None]:
        faults = []
        for index, path in enumerate(paths):
            try:
                frame = read_image(path, timestamp=index / fps if fps else None)
            except (InvalidInput, OSError) as error:
                faults.append(str(error))
                continue
            files.append(path)
            yield frame
        if faults:
            more = "; ..." if len(faults) > 3 else ""
            raise InvalidInput(
                f"{len(faults)} of {len(paths)} images were left out: {'; '.join(faults[:3])}{more}"
            )

    return Source(
        str(folder), frames(), count=len(paths), fps=fps, files=files, lacks_times=not fps
    )
