"""Where frames come from: a table that tells the kinds of source apart, and opens each."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, get_args

from edgert._core import Frame
from edgert._errors import InvalidInput
from edgert._extras import require
from edgert._files import existing_file, may_hold_password
from edgert._sources.address import Address
from edgert._sources.folders import open_folder, open_image_file
from edgert._sources.image_formats import IMAGE_SUFFIXES, is_boxed_image, is_image
from edgert._sources.iterables import open_iterable
from edgert._sources.live.opening import open_camera, open_network, open_raw
from edgert._sources.options import OPEN_TIMEOUT, READ_TIMEOUT, SourceOptions, Transport
from edgert._sources.source import Source

if TYPE_CHECKING:
    from PIL.Image import Image

    from edgert.options import ColorMatrix, ColorRange

SourceLike: TypeAlias = (
    "str | os.PathLike[str] | Address | Source | Frame | Image | Iterable[Frame | Image]"
)

STDIN = "-"

_VIDEO_KINDS = (
    "264 265 3gp asf avi dav dv flv gif h264 h265 hevc ivf m2ts m2v m4v mjpeg mjpg mkv mov mp4 "
    "mpeg mpg mts mxf nut ogv ts vob webm wmv y4m"
)
VIDEO_SUFFIXES = frozenset(f".{kind}" for kind in _VIDEO_KINDS.split())
_VIDEO_DEVICE_MAJOR = 81

_MODE, _COLORS = ("size", "format"), ("color_matrix", "color_range")
# The options that only some kinds of source take.
_PURPOSES = {
    **dict.fromkeys(
        _MODE,
        "a size and a pixel format are for a V4L2 camera, or together for raw frames; "
        "other sources have their own",
    ),
    **dict.fromkeys(_COLORS, "a colour matrix and range are for a video, a camera or raw frames"),
    "live": "only a camera, or a pipe of raw frames, can be live",
    "video_track": "a video track can be chosen only in a video file",
}


def open_source(
    source: SourceLike,
    *,
    size: tuple[int, int] | None = None,
    format: str | None = None,
    fps: float | None = None,
    live: bool = False,
    video_track: int | None = None,
    color_matrix: ColorMatrix | None = None,
    color_range: ColorRange | None = None,
    rotate: int = 0,
    transport: Transport | None = None,
    open_timeout: float = OPEN_TIMEOUT,
    read_timeout: float = READ_TIMEOUT,
    reconnect: float = math.inf,
    wait: bool = False,
) -> Source:
    """Opens a video, an image, a folder of images, a camera, a URL, "-" or an iterable of frames.

    `size` (width, height), `format` and `fps` choose a V4L2 camera's mode, or describe raw frames.
    For a recording, `fps` stamps each frame with its index over that rate, in place of its own
    time. Raw frames in a pipe need either `fps`, or `live` to be stamped as they arrive.
    `video_track` counts a file's video tracks from 0. `color_matrix` and `color_range` replace the
    tags of a video, a camera or raw frames. `transport` is "tcp" or "udp", for RTSP. `rotate`
    turns each frame clockwise by 90, 180 or 270 degrees, after any rotation of its own.

    A live source has `open_timeout` seconds for the first frame of a connection, and `read_timeout`
    for each later one. Once lost, it is tried again for `reconnect` seconds. This call waits for
    the first frame and raises if none comes; with `wait` it returns at once, and iterating waits
    as it does for a lost source.

    Raises FileNotFound, InvalidInput for what cannot be read or is refused, SourceError for a
    camera that cannot be reached, and MissingExtra for compressed video without PyAV.

    A camera's address is `rtsp://`, `rtsps://`, `http://` or `https://`, or `env:NAME` or `@FILE`
    to read it from a variable or from a file that holds nothing else. A file that has that very
    name is the source, as any other file is. `fps` is refused for an address. Under `fps`, lost
    frames keep their place.

    `open_timeout` must exceed the time between key frames. Bytes that make no frame do not count
    toward `read_timeout`. `reconnect=0` makes the first loss an error. A wrong password,
    certificate or mode is InvalidInput, which iterating raises even with `wait`.
    """
    source = Address.resolve(source) or source  # First, so that no traceback shows a password.
    options = SourceOptions(
        size=size,
        format=format,
        fps=fps,
        live=live,
        video_track=video_track,
        color_matrix=color_matrix,
        color_range=color_range,
        transport=transport,
        open_timeout=open_timeout,
        read_timeout=read_timeout,
        reconnect=reconnect,
        wait=wait,
    )
    if rotate not in (0, 90, 180, 270):
        raise InvalidInput(f"rotate is {rotate!r}, but it must be 0, 90, 180 or 270")
    if transport is not None:
        _check_transport(source, transport)
    if isinstance(source, os.PathLike) or (isinstance(source, str) and source != STDIN):
        source = _to_path(source)
    kind = next(each for each in _RECOGNISERS if each.recognises(source, options))
    for name, purpose in _PURPOSES.items():
        if getattr(options, name) != getattr(SourceOptions, name) and name not in kind.takes:
            raise InvalidInput(purpose)
    opened = kind.open(source, options)
    opened._rotate += int(rotate)
    return opened


def _check_transport(source: object, transport: str) -> None:
    if not (isinstance(source, Address) and source.scheme.startswith("rtsp")):
        raise InvalidInput("a transport can be chosen only for an rtsp:// source")
    if transport not in get_args(Transport):
        raise InvalidInput(f"the transport is {transport!r}, but it must be tcp or udp")


def _to_path(name: str | os.PathLike[str]) -> Path:
    if not os.fspath(name):  # Path would make it the current folder.
        raise InvalidInput("the source is an empty path")
    if may_hold_password(path := Path(name)):
        raise InvalidInput(
            "the source is no file, and looks like a URL with a slip in it; "
            "give a string that starts with rtsp://, rtsps://, http:// or https://"
        )
    return path


def _is_camera(path: Path, _: SourceOptions) -> bool:
    """By its name too, since a camera that is unplugged has no file."""
    if str(path).startswith(("/dev/video", "/dev/v4l/")):
        return True
    return path.is_char_device() and os.major(path.stat().st_rdev) == _VIDEO_DEVICE_MAJOR


def _is_raw(path: Path, options: SourceOptions) -> bool:
    """A slip of the flags must not turn the bytes of a video or a photo into pixels."""
    known = path.suffix.lower() in IMAGE_SUFFIXES | VIDEO_SUFFIXES
    described = bool(options.size and options.format)
    return path.is_fifo() or (described and not known and not path.is_dir())


def _is_folder(path: Path, _: SourceOptions) -> bool:
    return path.is_dir()


def _is_image(path: Path, _: SourceOptions) -> bool:
    """A GIF that stands alone is played as a video."""
    if not os.access(path, os.R_OK):  # The reader that its name chooses will say why.
        return path.suffix.lower() in IMAGE_SUFFIXES
    return is_boxed_image(path) if path.suffix.lower() in VIDEO_SUFFIXES else is_image(path)


def _open_stdin(_: str, options: SourceOptions) -> Source:
    return open_raw(None, options)


def _open_video(path: Path, options: SourceOptions) -> Source:
    existing_file(path, "video")
    require("av", "video")
    from edgert._sources.video import VideoFile

    video = VideoFile(path, options)
    return Source(
        str(path),
        video.frames(),
        count=video.count,
        fps=video.fps,
        lacks_times=video.lacks_times,
        release=video.close,
    )


def _keep_open(source: Source, options: SourceOptions) -> Source:
    if options.fps and options.fps != source.fps:
        raise InvalidInput(f"{source.name} is already open; give fps to open_source")
    return source


class _Recogniser(NamedTuple):
    given_as: type  # Its functions are called only with a source of this type.
    open: Callable[[Any, SourceOptions], Source]
    only_if: Callable[[Any, SourceOptions], bool] | None = None
    takes: tuple[str, ...] = ()  # Of _PURPOSES.

    def recognises(self, source: object, options: SourceOptions) -> bool:
        if not isinstance(source, self.given_as):
            return False
        return self.only_if is None or self.only_if(source, options)


# The first that recognises a source opens it. By now, the only text left is STDIN.
_RECOGNISERS = (
    _Recogniser(Address, open_network, takes=(*_COLORS, "live")),
    _Recogniser(Path, open_camera, _is_camera, takes=(*_MODE, *_COLORS, "live")),
    _Recogniser(str, _open_stdin, takes=(*_MODE, *_COLORS, "live")),
    _Recogniser(Path, open_raw, _is_raw, takes=(*_MODE, *_COLORS, "live")),
    _Recogniser(Path, open_folder, _is_folder),
    _Recogniser(Path, open_image_file, _is_image),
    _Recogniser(Path, _open_video, takes=(*_COLORS, "video_track")),
    _Recogniser(Source, _keep_open),
    _Recogniser(object, open_iterable),
)
