"""A decoder's pictures as Frames. Its own planes become the Frame, with no conversion."""

from __future__ import annotations

import struct
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import av

from edgert._core import Frame, _untagged_matrix
from edgert._sources.pixels import FFMPEG_FORMATS

if TYPE_CHECKING:
    from edgert.options import ColorMatrix, ColorRange

# H.273's codes, and FFmpeg's for the range.
_UNTAGGED = 2
_MATRIX_CODES = {"bt709": 1, "bt601": 5, "bt2020": 9}
_MATRICES: dict[int, ColorMatrix] = {1: "bt709", 5: "bt601", 6: "bt601", 9: "bt2020"}
_RANGE_CODES = {"limited": 1, "full": 2}
# SWS_BILINEAR, SWS_FULL_CHR_H_INT and SWS_ACCURATE_RND, which PyAV 17 has no names for. FFmpeg's
# default rounding darkens a picture by about two levels.
_EXACT_CONVERSION = 0x2 | 0x2000 | 0x40000


class FrameMaker:
    """Takes all of one decoder's pictures in turn, and tags each as a player would show it."""

    def __init__(
        self,
        decoder: av.VideoCodecContext,
        *,
        stated_aspect: Fraction | None = None,
        matrix: ColorMatrix | None = None,
        range: ColorRange | None = None,
    ) -> None:
        """`stated_aspect` is the stream's at its start. `matrix` and `range` replace the tags."""
        self._decoder = decoder
        self._matrix, self._range = matrix, range
        self._aspect = stated_aspect or Fraction(1)
        # Where the two differ, the container has spoken, and its word goes before the bitstream's.
        self._follows_bitstream = stated_aspect in (None, decoder.sample_aspect_ratio)
        self._mirrored: bool | None = None

    def frame(self, picture: av.VideoFrame, timestamp: float | None = None) -> Frame:
        # The decoder reads ahead of its pictures, and a new shape can only begin at a key frame.
        if self._follows_bitstream and (picture.key_frame or self._mirrored is None):
            self._aspect = self._decoder.sample_aspect_ratio or Fraction(1)
        if self._mirrored is None:
            self._mirrored = _is_mirrored(picture)
        tags: dict[str, Any] = {
            "rotation": -90 * round(picture.rotation / 90) % 360,  # FFmpeg counts anticlockwise.
            "pixel_aspect": float(self._aspect),
            "timestamp": timestamp,
        }
        name = picture.format.name
        is_yuv = not picture.format.is_rgb and not name.startswith("gray")
        if is_yuv and (self._matrix or picture.colorspace == _UNTAGGED):
            chosen = self._matrix or _untagged_matrix(picture.width, picture.height)
            picture.colorspace = _MATRIX_CODES[chosen]
        # FFmpeg's converter takes grey as full range, whatever its tag says.
        full = not is_yuv or picture.color_range == _RANGE_CODES["full"] or name.startswith("yuvj")
        range = None if picture.format.is_rgb else self._range
        range = range or ("full" if full else "limited")
        if (
            self._mirrored
            or name not in FFMPEG_FORMATS
            or (is_yuv and picture.colorspace not in _MATRICES)
            or picture.planes[0].line_size < 0
        ):
            rgb = _to_rgb(picture, range)
            # Any mirroring is a vertical flip and then the tagged turn.
            return Frame(rgb[::-1] if self._mirrored else rgb, "rgb", **tags)
        format, bits = FFMPEG_FORMATS[name]
        matrix = _MATRICES.get(picture.colorspace, "bt601")
        return Frame.from_planes(
            picture.planes, format, matrix=matrix, range=range, bits=bits, **tags
        )


def _is_mirrored(picture: av.VideoFrame) -> bool:
    matrix = picture.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False
    a, b, _, c, d = struct.unpack_from("5i", matrix)
    return bool(a * d < b * c)


def _to_rgb(picture: av.VideoFrame, range: ColorRange) -> Any:
    """The one conversion for formats without a kernel: FFmpeg's, by the frame's tags."""
    return picture.to_ndarray(
        format="rgb24", interpolation=_EXACT_CONVERSION, src_color_range=_RANGE_CODES[range]
    )
