"""Pixel formats by FFmpeg's names, and how a frame of each lies in one buffer."""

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

# For each plane: so many pixels of a row take so many bytes, and so many rows share one.
_Plane = tuple[int, int, int]
_BYTES: _Plane = (1, 1, 1)
PLANES: dict[str, tuple[_Plane, ...]] = {
    "rgb": ((1, 3, 1),),
    "bgr": ((1, 3, 1),),
    "rgba": ((1, 4, 1),),
    "bgra": ((1, 4, 1),),
    "gray": (_BYTES,),
    "gray16": ((1, 2, 1),),
    "y10p": ((4, 5, 1),),
    "y12p": ((2, 3, 1),),
    "nv12": (_BYTES, (2, 2, 2)),
    "nv21": (_BYTES, (2, 2, 2)),
    "i420": (_BYTES, (2, 1, 2), (2, 1, 2)),
    "i422": (_BYTES, (2, 1, 1), (2, 1, 1)),
    "i444": (_BYTES, _BYTES, _BYTES),
    "yuyv": ((2, 4, 1),),
    "uyvy": ((2, 4, 1),),
}


def plane_shapes(format: str, width: int, height: int) -> list[tuple[int, int]]:
    """The rows of each plane, and the bytes of a row without padding."""
    return [
        (-(-height // rows), -(-width // pixels) * size) for pixels, size, rows in PLANES[format]
    ]


def resolve_format(name: str) -> tuple[str, int | None]:
    """edgert's name and the bits of deep grey, for a name of edgert's or FFmpeg's."""
    return FFMPEG_FORMATS.get(name, (name, 16 if name == "gray16" else None))
