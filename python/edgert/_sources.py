"""Where frames come from: a video, an image, a folder of images, or the caller's iterable."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Generator, Iterable, Iterator, Sized
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from edgert._core import Frame
from edgert._errors import InvalidInput
from edgert._extras import require
from edgert._files import existing_file
from edgert._images import frame_from_pillow, read_image

if TYPE_CHECKING:
    from PIL.Image import Image

SourceLike: TypeAlias = "str | os.PathLike[str] | Source | Frame | Iterable[Frame | Image]"

IMAGE_SUFFIXES = frozenset(
    (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff", ".pgm", ".ppm", ".avif")
)


@dataclass
class Source:
    """An opened source, to be iterated once.

    A damaged file or folder gives every frame that can be read, and then raises InvalidInput.
    """

    frames: Iterator[Frame]
    count: int | None = None  # As the source declares it.
    fps: float | None = None
    files: list[Path] = field(default_factory=list)  # For images: the file of each frame so far.
    reuses_buffers: bool = False
    release: Callable[[], None] = lambda: None

    def __iter__(self) -> Iterator[Frame]:
        try:
            yield from self.frames
        finally:
            self.close()

    def close(self) -> None:
        if isinstance(self.frames, Generator):
            self.frames.close()
        self.release()


def open_source(source: SourceLike, *, fps: float | None = None) -> Source:
    """Opens a video, an image, a folder of images or an iterable of frames.

    With `fps`, each frame is stamped with its index over that rate, in place of its own time.
    """
    if fps is not None and not 1e-3 <= fps <= 1e4:
        raise InvalidInput(f"fps is {fps}, but it must be 0.001 to 10000")
    if isinstance(source, Source):
        return source
    if isinstance(source, (str, os.PathLike)):
        return _open_path(source, fps)
    if isinstance(source, Frame) or hasattr(source, "getbands"):
        return Source(_frames_of([source], fps), count=1, fps=fps, reuses_buffers=True)
    if not isinstance(source, Iterable) or isinstance(source, (np.ndarray, bytes)):
        raise InvalidInput(
            f"the source is {type(source).__name__}, but a path or an iterable of edgert.Frame is "
            "needed; for a camera, yield its frames from a generator"
        )
    count = len(source) if isinstance(source, Sized) else None
    return Source(_frames_of(source, fps), count, fps, reuses_buffers=True)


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


def _open_path(given: str | os.PathLike[str], fps: float | None) -> Source:
    path = Path(given)
    scheme = re.match(r"(\w+)://", os.fspath(given))
    if scheme and not path.exists():
        # The rest of a URL may hold a password, so it is not repeated.
        raise InvalidInput(
            f"{scheme[1]}:// sources are not supported; give a file, or an iterable of edgert.Frame"
        )
    if not os.fspath(given):
        raise InvalidInput("the source is an empty path")
    if path.is_dir():
        return _open_images(list_images(path), fps)
    if path.suffix.lower() in IMAGE_SUFFIXES:
        frame = read_image(path, timestamp=0.0 if fps else None)
        return Source(iter([frame]), count=1, fps=fps, files=[path])
    existing_file(path, "video")
    require("av", "video")
    from edgert._video import VideoFile

    video = VideoFile(path)
    return Source(
        _frames_of(video.frames(), fps), video.count, fps or video.fps, release=video.close
    )


def _open_images(paths: list[Path], fps: float | None) -> Source:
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

    return Source(frames(), len(paths), fps, files)


def _frames_of(items: Iterable[object], fps: float | None) -> Generator[Frame, None, None]:
    iterator = iter(items)
    try:
        for index, frame in enumerate(map(_as_frame, iterator)):
            yield frame.with_tags(timestamp=index / fps) if fps else frame
    finally:
        if isinstance(iterator, Generator):  # Its own `finally` is what releases a camera.
            iterator.close()


def _as_frame(item: object) -> Frame:
    if isinstance(item, Frame):
        return item
    from PIL.Image import Image

    if isinstance(item, Image):
        return frame_from_pillow(item)
    hint = '; wrap it, as in edgert.Frame(array, "bgr")' if isinstance(item, np.ndarray) else ""
    raise InvalidInput(
        f"the source gave {type(item).__name__}, "
        f"but an edgert.Frame or a Pillow image is needed{hint}"
    )
