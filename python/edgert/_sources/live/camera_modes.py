"""Agrees on a size, a rate and a pixel format with a V4L2 device.

Settings that are left out stay as the device has them. If its current format lacks the size or the
rate, the others are tried. A mode that it cannot give is refused, with those that it offers.

The formats are nv12, nv21, i420, i422, i444, yuyv, uyvy, rgb, bgr, rgba, bgra, gray, gray10le,
gray12le, gray14le, gray16, y10p, y12p, mjpeg, h264 and hevc. FFmpeg's names and V4L2's codes work
too. Padded rows, multi-planar devices and colour tags are followed. Each frame is copied once, so
it may be kept. An interlaced device is asked to weave its fields, and is refused if it gives them
only apart.

`tests/vivid/run` passes against the virtual camera of Linux 6.1 in QEMU: single and multi-planar,
15 formats, rates, colour tags and unplugging. CI's stand-in adds MJPEG, padded rows, interlacing
and damaged frames. Neither has tried gray14le, y10p, y12p, h264 or hevc.
"""

from __future__ import annotations

import errno
import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from edgert._sources.live import videodev
from edgert._sources.live.driver import Refused
from edgert._sources.live.videodev import Argument, ask
from edgert._sources.pixels import resolve_format

if TYPE_CHECKING:
    from edgert.options import ColorMatrix, ColorRange

CODECS = ("mjpeg", "h264", "hevc")
SEPARATE_FIELDS = (
    "it gives interlaced video as separate fields, which are half-pictures; "
    "choose a size at which it weaves them, or deinterlace its frames and pipe them in"
)
# By V4L2's code, and best first: what needs no decoding, in colour, with the fewest bytes.
_FORMATS = {
    b"NV12": "nv12",
    b"NM12": "nv12",
    b"NV21": "nv21",
    b"NM21": "nv21",
    b"YU12": "i420",
    b"YM12": "i420",
    b"YUYV": "yuyv",
    b"UYVY": "uyvy",
    b"422P": "i422",
    b"YM16": "i422",
    b"YM24": "i444",
    b"RGB3": "rgb",
    b"BGR3": "bgr",
    b"AB24": "rgba",
    b"XB24": "rgba",
    b"AR24": "bgra",
    b"XR24": "bgra",
    b"MJPG": "mjpeg",
    b"JPEG": "mjpeg",
    b"H264": "h264",
    b"HEVC": "hevc",
    b"GREY": "gray",
    b"Y10 ": "gray10le",
    b"Y12 ": "gray12le",
    b"Y14 ": "gray14le",
    b"Y16 ": "gray16",
    b"Y10P": "y10p",
    b"Y12P": "y12p",
}
_MATRIX_BY_ENCODING: dict[int, ColorMatrix] = {
    1: "bt601",
    2: "bt709",
    3: "bt601",
    4: "bt709",
    5: "bt601",
    6: "bt2020",
}
_MATRIX_BY_COLORSPACE: dict[int, ColorMatrix] = {3: "bt709", 10: "bt2020", 12: "bt709"}
_JPEG_COLORSPACE, _FULL_RANGE = 7, 1
_YUV = ("nv12", "nv21", "i420", "i422", "i444", "yuyv", "uyvy")
_RATE_TOLERANCE = 0.01  # 29.97 passes for 30.


@dataclass(frozen=True)
class WantedMode:
    """None leaves a setting as the device has it."""

    size: tuple[int, int] | None
    fps: float | None
    format: str | None

    def __str__(self) -> str:
        size = self.size and "{}x{}".format(*self.size)
        rate = f"at {self.fps:g} fps" if self.fps else None
        return " ".join(filter(None, (size, self.format, rate)))


@dataclass(frozen=True)
class Mode:
    format: str
    size: tuple[int, int]
    fps: float | None
    whole: bool  # False if its fields come apart.
    strides: tuple[int, ...]  # One for each piece of memory that a frame comes in.
    matrix: ColorMatrix
    range: ColorRange | None


def choose_mode(device: int, kind: int, wanted: WantedMode) -> Mode:
    """A driver that lacks the mode sets the nearest one. That is refused here."""
    entries = _listed(device, videodev.LIST_FORMAT, lambda i: videodev.FormatEntry(i, kind))
    offered = [_code(entry.fourcc) for entry in entries]
    current = _pixels(ask(device, videodev.GET_FORMAT, videodev.Format(kind)))
    readable = [code for code in _FORMATS if code in offered]
    readable.sort(key=lambda code: code != _code(current.fourcc))
    wanted_format = None
    if wanted.format:  # Also by the code that v4l2-ctl prints, such as MJPG.
        as_code = wanted.format.upper().ljust(4).encode(errors="replace")
        wanted_format = resolve_format(_FORMATS.get(as_code, wanted.format.lower()))
    slower, in_fields = [], False
    for code in readable:
        if wanted_format and wanted_format != resolve_format(_FORMATS[code]):
            continue
        mode = _set(device, kind, code, wanted.size or (current.width, current.height), wanted.fps)
        if mode is None or wanted.size not in (None, mode.size):
            continue
        if not mode.whole:
            in_fields = True
            continue
        if not wanted.fps or math.isclose(mode.fps or 0, wanted.fps, rel_tol=_RATE_TOLERANCE):
            return mode
        rate = f"{mode.fps:.4g} fps" if mode.fps else "a rate that it does not tell"
        slower.append(f"{mode.format} at {rate}")
    if not readable:
        codes = b" ".join(offered).decode("ascii", "replace")
        raise Refused(f"edgert reads none of its pixel formats ({codes})")
    if slower:
        raise Refused(f"it cannot give {wanted}; nearest: {', '.join(dict.fromkeys(slower))}")
    if in_fields:
        raise Refused(SEPARATE_FIELDS)
    modes = dict.fromkeys(f"{_FORMATS[code]} {_sizes(device, code)}".strip() for code in readable)
    raise Refused(f"it cannot give {wanted}; it offers: {'; '.join(modes)}")


def _set(
    device: int, kind: int, code: bytes, size: tuple[int, int], fps: float | None
) -> Mode | None:
    format = videodev.Format(kind)
    pixels = _pixels(format)
    for field in (videodev.PROGRESSIVE, videodev.WOVEN):
        pixels.width, pixels.height = size
        pixels.fourcc, pixels.field = int.from_bytes(code, "little"), field
        if not _try(device, videodev.SET_FORMAT, format) or _code(pixels.fourcc) != code:
            return None
        if pixels.field not in videodev.SEPARATE_FIELDS:
            break
    if fps:
        period = 1 / Fraction(fps).limit_denominator(1001)
        asked = videodev.Timing(kind, seconds=period.numerator, frames=period.denominator)
        _try(device, videodev.SET_TIMING, asked)
    timing = videodev.Timing(kind)
    _try(device, videodev.GET_TIMING, timing)
    planes = [pixels] if kind == videodev.CAPTURE else pixels.planes[: pixels.count]
    by_default = _MATRIX_BY_COLORSPACE.get(pixels.colorspace, "bt601")
    full = pixels.quantization == _FULL_RANGE or (
        pixels.quantization == 0 and pixels.colorspace == _JPEG_COLORSPACE
    )
    return Mode(
        _FORMATS[code],
        (pixels.width, pixels.height),
        timing.frames / timing.seconds if timing.seconds and timing.frames else None,
        pixels.field not in videodev.SEPARATE_FIELDS,
        tuple(plane.stride for plane in planes),
        _MATRIX_BY_ENCODING.get(pixels.encoding, by_default),
        "full" if full and _FORMATS[code] in _YUV else None,
    )


def _sizes(device: int, code: bytes) -> str:
    fourcc = int.from_bytes(code, "little")
    return " ".join(
        ("{0}x{1}" if entry.type == videodev.DISCRETE else "{0}x{3} to {1}x{4}").format(
            *entry.values
        )
        for entry in _listed(device, videodev.LIST_SIZE, lambda i: videodev.SizeEntry(i, fourcc))
    )


def _listed(
    device: int, call: videodev.Call, entry_at: Callable[[int], Argument]
) -> Iterator[Argument]:
    entries = map(entry_at, itertools.count())
    return itertools.takewhile(lambda entry: _try(device, call, entry), entries)


def _try(device: int, call: videodev.Call, argument: Argument) -> bool:
    """False if the driver lacks the call or turns down its argument."""
    try:
        ask(device, call, argument)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTTY):
            raise
        return False
    return True


def _pixels(format: videodev.Format) -> Any:
    return format.pixels.one if format.type == videodev.CAPTURE else format.pixels.many


def _code(fourcc: int) -> bytes:
    return fourcc.to_bytes(4, "little")
