"""Pixel formats by FFmpeg's names."""

# FFmpeg's pixel formats that have a kernel: edgert's name, and the bits of deep grey.
FFMPEG_FORMATS: dict[str, tuple[str, int | None]] = {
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


def resolve_format(name: str) -> tuple[str, int | None]:
    """edgert's name and the bits of deep grey, for a name of edgert's or FFmpeg's."""
    return FFMPEG_FORMATS.get(name, (name, 16 if name == "gray16" else None))
