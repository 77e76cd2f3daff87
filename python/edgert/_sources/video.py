"""Video files through PyAV. The decoder's own planes become the Frame, with no conversion."""

from __future__ import annotations

import struct
from collections import deque
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import av

from edgert._core import MAX_SIDE, Frame
from edgert._errors import InvalidInput
from edgert._sources.damage import Damage
from edgert._sources.pixels import FFMPEG_FORMATS

if TYPE_CHECKING:
    from edgert._stubs.options import ColorMatrix

# By H.273 code. Untagged video (2) is BT.601, as FFmpeg and OpenCV take it.
_MATRICES: dict[int, ColorMatrix] = {1: "bt709", 2: "bt601", 5: "bt601", 6: "bt601", 9: "bt2020"}
_FULL_RANGE = 2
# SWS_BILINEAR, SWS_FULL_CHR_H_INT and SWS_ACCURATE_RND, which PyAV 17 has no names for. FFmpeg's
# default rounding darkens a picture by about two levels.
_EXACT_CONVERSION = 0x2 | 0x2000 | 0x40000
# FFmpeg draws any text file as a picture of its text.
_TEXT_CODECS = ("ansi", "bintext", "xbin", "idf")


def frame_from_decoder(
    decoded: av.VideoFrame, timestamp: float | None = None, *, mirrored: bool = False
) -> Frame:
    """A view of the decoder's planes, or of their RGB conversion where there is no kernel."""
    rotation = -90 * round(decoded.rotation / 90) % 360  # FFmpeg counts anticlockwise.
    if mirrored:  # Any mirroring is a vertical flip and then the tagged turn.
        return Frame(_to_rgb(decoded)[::-1], "rgb", rotation=rotation, timestamp=timestamp)
    name = decoded.format.name
    is_yuv = not decoded.format.is_rgb and not name.startswith("gray")
    if (
        name not in FFMPEG_FORMATS
        or (is_yuv and decoded.colorspace not in _MATRICES)
        or decoded.planes[0].line_size < 0
    ):
        return Frame(_to_rgb(decoded), "rgb", rotation=rotation, timestamp=timestamp)
    format, bits = FFMPEG_FORMATS[name]
    # FFmpeg's converter takes grey as full range, whatever its tag says.
    full = not is_yuv or decoded.color_range == _FULL_RANGE or name.startswith("yuvj")
    return Frame.from_planes(
        decoded.planes,
        format,
        matrix=_MATRICES.get(decoded.colorspace, "bt601"),
        range="full" if full else "limited",
        bits=bits,
        rotation=rotation,
        timestamp=timestamp,
    )


def _is_mirrored(decoded: av.VideoFrame) -> bool:
    matrix = decoded.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False
    a, b, _, c, d = struct.unpack_from("5i", matrix)
    return bool(a * d < b * c)


def _to_rgb(decoded: av.VideoFrame) -> Any:
    """The one conversion for formats without a kernel: FFmpeg's, by the frame's own tags."""
    return decoded.to_ndarray(
        format="rgb24", interpolation=_EXACT_CONVERSION, src_color_range=decoded.color_range
    )


class VideoFile:
    """An open video. Iterating gives every decodable frame, then raises if any were lost."""

    def __init__(self, path: Path, stamp_rate: float | None = None) -> None:
        self._path = path
        self._stamp_rate = stamp_rate
        try:
            # Whatever its name or contents say, only local files are read.
            self._container = av.open(
                f"file:{path.absolute()}",
                container_options={"protocol_whitelist": "file", "pattern_type": "none"},
                metadata_errors="replace",
            )
        except PermissionError:
            raise self._fault("permission is denied") from None
        except av.FFmpegError as error:
            raise self._fault(
                f"it is not a video, or it is cut off or damaged ({error.strerror}); "
                "raw frames need their size and pixel format"
            ) from error
        try:
            self._stream = self._choose_stream()
        except InvalidInput:
            self.close()
            raise
        rate = self._stream.average_rate or self._stream.guessed_rate
        self.fps = float(rate) if rate else None
        self.count = self._stream.frames or None
        self._mirrored = False
        self._machine_fault: Exception | None = None  # Of the disk or the memory, which may pass.
        self._damage = Damage(self._container)
        # AVI stores no presentation times, and FFmpeg's guesses are out of order with B-frames.
        # Its packets' own times, taken in turn, are the right ones.
        self._slots: deque[float] | None = (
            deque(maxlen=64) if self._container.format.name == "avi" else None
        )

    def close(self) -> None:
        self._container.close()

    def frames(self) -> Generator[Frame, None, None]:
        decoded_count = undecodable = 0
        for packet in self._packets():
            try:
                pictures = self._stream.decode(packet)
            except av.FFmpegError as error:
                self._note(error)
                undecodable += 1
                if self._slots:
                    self._slots.pop()
                continue
            for picture in pictures:
                if picture.is_corrupt:
                    self._damage.note("a frame had errors")
                if decoded_count == 0:
                    self._mirrored = _is_mirrored(picture)
                time = self._time_of(picture, decoded_count + undecodable)
                yield frame_from_decoder(picture, time, mirrored=self._mirrored)
                decoded_count += 1
        if damage := self._damage.verdict(self.count, self.fps):
            raise self._fault(
                f"it is cut off or damaged ({damage}); {decoded_count} frames were read"
            ) from self._machine_fault
        if decoded_count == 0:
            raise self._fault("it holds no frame")

    def _packets(self) -> Generator[av.Packet[Any], None, None]:
        """The last one is empty, and brings out the frames that the decoder still holds."""
        try:
            for packet in self._container.demux():
                if packet.size == 0:
                    continue
                is_ours = packet.stream is self._stream
                self._damage.follow(packet, is_video=is_ours)
                if is_ours:
                    if self._slots is not None and packet.dts is not None and packet.time_base:
                        self._slots.append(float(packet.dts * packet.time_base))
                    yield packet
        except av.FFmpegError as error:
            self._note(error)
        last = av.Packet()
        if self._stream.time_base:
            last.time_base = self._stream.time_base
        yield last

    def _note(self, error: av.FFmpegError) -> None:
        self._damage.note(error.strerror)
        if isinstance(error, (OSError, MemoryError)):
            self._machine_fault = error

    def _choose_stream(self) -> av.VideoStream:
        cover_art = av.stream.Disposition.attached_pic
        streams = [s for s in self._container.streams.video if not s.disposition & cover_art]
        if not streams:
            raise self._fault("it has no video stream")
        codec = streams[0].codec_context
        if codec is None:
            raise self._fault("PyAV has no decoder for its codec")
        if codec.name in _TEXT_CODECS:
            raise self._fault("it is a text file")
        if max(codec.width, codec.height) > MAX_SIDE:
            raise self._fault(
                f"it is {codec.width}x{codec.height}, but the limit is {MAX_SIDE} pixels a side"
            )
        return streams[0]

    def _time_of(self, picture: av.VideoFrame, index: int) -> float | None:
        """`index` counts lost frames too, so that they do not make the later ones early."""
        if self._stamp_rate:
            return index / self._stamp_rate
        if self._slots:
            return self._slots.popleft()
        if picture.pts is not None:
            return picture.time
        return index / self.fps if self.fps else None  # A bare bitstream has only a rate.

    def _fault(self, why: str) -> InvalidInput:
        return InvalidInput(f"cannot read the video {self._path}: {why}")
