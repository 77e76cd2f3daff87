"""Where frames come from: tells the kinds of source apart, and opens each."""

from __future__ import annotations

import math
import operator
import os
import re
from collections.abc import Generator, Iterable, Sized
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from edgert._core import MAX_SIDE, Frame
from edgert._errors import InvalidInput
from edgert._extras import require
from edgert._files import existing_file
from edgert._sources.address import Address, may_hold_password
from edgert._sources.images import frame_from_pillow, read_image
from edgert._sources.source import Source, stamped

if TYPE_CHECKING:
    from PIL.Image import Image

SourceLike: TypeAlias = (
    "str | os.PathLike[str] | Address | Source | Frame | Iterable[Frame | Image]"
)

STDIN = "-"
OPEN_TIMEOUT, READ_TIMEOUT = 10.0, 5.0  # Seconds.

IMAGE_SUFFIXES = frozenset(
    (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff", ".pgm", ".ppm", ".avif")
)
_VIDEO_KINDS = (
    "264 265 3gp asf avi dav flv gif h264 h265 hevc m2ts m4v mjpeg mjpg mkv mov mp4 mpeg mpg mts "
    "mxf nut ogv ts webm wmv y4m"
)
VIDEO_SUFFIXES = frozenset(f".{kind}" for kind in _VIDEO_KINDS.split())
_VIDEO_DEVICE_MAJOR = 81


def open_source(
    source: SourceLike,
    *,
    size: tuple[int, int] | None = None,
    format: str | None = None,
    fps: float | None = None,
    transport: str | None = None,
    open_timeout: float = OPEN_TIMEOUT,
    read_timeout: float = READ_TIMEOUT,
    reconnect: float = math.inf,
    wait: bool = False,
) -> Source:
    """Opens a video, an image, a folder of images, a camera, a URL, "-" or an iterable of frames.

    `size` (width, height), `format` and `fps` choose a V4L2 camera's mode, or describe raw frames.
    For a recording, `fps` stamps each frame with its index over that rate, in place of its own
    time. `transport` is "tcp" or "udp", for RTSP.

    A live source has `open_timeout` seconds for the first frame of a connection, and `read_timeout`
    for each later one. Once lost, it is tried again for `reconnect` seconds. This call waits for
    the first frame and raises if none comes; with `wait` it returns at once, and iterating waits
    as it does for a lost source.
    """
    source = Address.find(source) or source
    _check_numbers(size, fps, open_timeout, read_timeout, reconnect)
    if transport is not None:
        if not (isinstance(source, Address) and source.scheme.startswith("rtsp")):
            raise InvalidInput("a transport can be chosen only for an rtsp:// source")
        if transport not in ("tcp", "udp"):
            raise InvalidInput(f"the transport is {transport!r}, but it must be tcp or udp")
    path = Path(source) if isinstance(source, (str, os.PathLike)) else None
    if path and may_hold_password(path):
        raise InvalidInput(
            "the source is no file, and looks like a URL with a slip in it; "
            "give a string that starts with rtsp://, rtsps://, http:// or https://"
        )
    is_stdin = isinstance(source, str) and source == STDIN
    is_camera = path is not None and _is_camera(path)
    is_raw = path is not None and (is_stdin or path.is_fifo() or _holds_raw(path, size, format))
    if (size or format) and not (is_camera or is_raw):
        raise InvalidInput(
            "a size and a pixel format are for a V4L2 camera, or together for raw frames; "
            "other sources have their own"
        )
    if not (isinstance(source, Address) or is_camera or is_raw):
        return _open_recorded(source, fps)

    from edgert._sources.live import opening
    from edgert._sources.live.link import Patience

    patience = Patience(open_timeout, read_timeout, reconnect)
    if isinstance(source, Address):
        source.check()
        if fps:
            raise InvalidInput(f"{source} has its own rate and clock; leave out fps")
        return opening.open_network(source, transport or "tcp", patience, wait)
    if path and is_camera:
        return opening.open_camera(path, size, fps, format, patience, wait)
    if not size or not format:
        raise InvalidInput(
            f"{'standard input' if is_stdin else path} is read as raw frames, so it needs their "
            "size and pixel format (--size 1280x720 --pixel-format i420, or size= and format=)"
        )
    return opening.open_raw(None if is_stdin else path, size, fps, format, patience)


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


def _check_numbers(
    size: tuple[int, int] | None,
    fps: float | None,
    open_timeout: float,
    read_timeout: float,
    reconnect: float,
) -> None:
    if fps is not None and not 1e-3 <= fps <= 1e4:
        raise InvalidInput(f"fps is {fps}, but it must be 0.001 to 10000")
    for name, seconds in (("open", open_timeout), ("read", read_timeout)):
        if not seconds > 0:
            raise InvalidInput(f"the {name} time-out is {seconds}, but it must be above 0 seconds")
    if isinstance(reconnect, bool) and reconnect:
        raise InvalidInput("reconnect is a number of seconds; leave it out to try for ever")
    if not reconnect >= 0:
        raise InvalidInput(f"reconnect is {reconnect}, but it must be 0 or more seconds")
    try:
        sides = [1, 1] if size is None else [operator.index(side) for side in size]
    except TypeError:
        sides = []
    if len(sides) != 2 or not all(1 <= side <= MAX_SIDE for side in sides):
        raise InvalidInput(
            f"the size is {size!r}, but it must be a width and a height of 1 to {MAX_SIDE} pixels"
        )


def _is_camera(path: Path) -> bool:
    """By its name too, since a camera that is unplugged has no file."""
    if str(path).startswith(("/dev/video", "/dev/v4l/")):
        return True
    return path.is_char_device() and os.major(path.stat().st_rdev) == _VIDEO_DEVICE_MAJOR


def _holds_raw(path: Path, size: object, format: object) -> bool:
    """A slip of the flags must not turn the bytes of a video or a photo into pixels."""
    known = path.suffix.lower() in IMAGE_SUFFIXES | VIDEO_SUFFIXES
    return bool(size and format) and not known and not path.is_dir()


def _open_recorded(source: SourceLike, fps: float | None) -> Source:
    if isinstance(source, Source):
        if fps and fps != source.fps:
            raise InvalidInput(f"{source.name} is already open; give fps to open_source")
        return source
    if isinstance(source, (str, os.PathLike)):
        return _open_path(source, fps)
    if isinstance(source, Frame) or hasattr(source, "getbands"):
        items: Iterable[object] = [source]
    elif isinstance(source, Iterable) and not isinstance(source, (np.ndarray, bytes)):
        items = source
    else:
        raise InvalidInput(
            f"the source is {type(source).__name__}, but a path, a URL or an iterable of "
            'edgert.Frame is needed; a camera is a path such as "/dev/video0"'
        )
    count = len(items) if isinstance(items, Sized) else None
    frames = stamped(_frames_of(items), fps)
    return Source("frames", frames, count=count, fps=fps, reuses_buffers=True)


def _open_path(given: str | os.PathLike[str], fps: float | None) -> Source:
    path = Path(given)
    if not os.fspath(given):
        raise InvalidInput("the source is an empty path")
    if path.is_dir():
        return _open_images(path, fps)
    if path.suffix.lower() in IMAGE_SUFFIXES:
        frame = read_image(path, timestamp=0.0 if fps else None)
        return Source(str(path), iter([frame]), count=1, fps=fps, files=[path])
    existing_file(path, "video")
    require("av", "video")
    from edgert._sources.video import VideoFile

    video = VideoFile(path, fps)
    return Source(
        str(path), video.frames(), count=video.count, fps=fps or video.fps, release=video.close
    )


def _open_images(folder: Path, fps: float | None) -> Source:
    paths = list_images(folder)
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


def _frames_of(items: Iterable[object]) -> Generator[Frame, None, None]:
    iterator = iter(items)
    try:
        yield from map(_as_frame, iterator)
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
