"""Pixel formats by FFmpeg's names."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from edgert.options import PixelFormat

# FFmpeg's pixel formats that have a kernel: edgert's name, and the bits of deep grey.
FFMPEG_FORMATS: dict[str, tuple[PixelFormat, int | None]] = {
    "yuv420p": ("i420", None),
    "yuvj420p": ("i420", None),
    "yuv422p": ("i422", None),
    "yuvj422p": ("i422", None),
    "yuv444p": ("i444", None),
    "yuvj444p": ("i444", None),
    "nv12": ("nv12", None),
    "nv21": ("nv21", None),
    "yuyv422": ("yuyv", None),
    "uyvy422": ("uyvy", None),
    "rgb24": ("rgb", None),
    "bgr24": ("bgr", None),
    "rgba": ("rgba", None),
    "rgb0": ("rgba", None),
    "bgra": ("bgra", None),
    "bgr0": ("bgra", None),
    "gray": ("gray", None),
    **{f"gray{bits}le": ("gray16", bits) for bits in (9, 10, 12, 14, 16)},
}


def resolve_format(name: str) -> tuple[PixelFormat, int | None]:
    """edgert's name and the bits of deep grey, for a name of edgert's or FFmpeg's.

    Any other name comes back as it is, for the caller or the core to refuse.
    """
    return FFMPEG_FORMATS.get(name, (cast("PixelFormat", name), 16 if name == "gray16" else None))
