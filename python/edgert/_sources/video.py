"""Video files through PyAV.

A frame is what a player would show, when it would show it, with FFmpeg as the reference. The
decoder's planes become the frame. Only formats without a kernel, such as 10-bit YUV, are converted
first. A file without video is refused.

- The track is the one that `ffmpeg -i` takes: as a rule the default one, or else the largest. Cover
  art is no track. If there are several and none was chosen, a warning lists them.
- Rotation, mirroring and pixel aspect are followed. The container's aspect goes before the
  bitstream's. Size, aspect and pixel format may change in mid-stream.
- Times are seconds from the start of the file, and always rise. A frame with no time, or with that
  of the frame before, follows that frame.
- A jump back of the clock is closed up, as where two files were joined. So is a jump ahead of more
  than 10 s in MPEG-TS, MPEG-PS or Ogg. Any other is a pause.
- MPEG-TS that goes on with another programme is an error after the first one's frames.
- Bare bitstreams, such as `.h264`, run at the rate that they state. If they state none, as with
  MJPEG, their frames have no times.

A cut is found wherever the file's structure shows it, also in fragmented MP4 and in files that were
written to a pipe. These losses leave no trace:

- An end exactly between two packets or fragments of a format that states no length, such as MPEG-TS
  or fragmented MP4.
- A cut in a bare bitstream that its decoder accepts, as HEVC's does.
- Frames missing from a bare bitstream, from MPEG-PS, or just before a key frame in MPEG-TS, and a
  very few in Matroska or FLV.
"""

from __future__ import annotations

from collections.abc import Generator
from pathlib import Path
from typing import Any

import av

from edgert._core import MAX_SIDE, Frame
from edgert._errors import InvalidInput
from edgert._sources.clock import Clock, is_bare
from edgert._sources.damage import Damage
from edgert._sources.decoded import FrameMaker
from edgert._sources.options import SourceOptions
from edgert._sources.tracks import choose_track

_OPTIONS = {
    # Whatever its name or contents say, only local files are read.
    "protocol_whitelist": "file",
    "pattern_type": "none",
    "resync_size": str(2**31 - 1),  # MPEG-TS would give up after 64 KiB without a packet.
}
# FFmpeg draws any text file as a picture of its text.
_TEXT_CODECS = ("ansi", "bintext", "xbin", "idf")


class VideoFile:
    """An open video. Iterating gives every decodable frame, then raises if any were lost."""

    def __init__(self, path: Path, options: SourceOptions) -> None:
        self._path = path
        self._stamp_rate = options.fps
        try:
            self._container = av.open(
                f"file:{path.absolute()}", container_options=_OPTIONS, metadata_errors="replace"
            )
        except PermissionError:
            raise self._fault("permission is denied") from None
        except av.FFmpegError as error:
            raise self._fault(
                f"it is not a video, or it is cut off or damaged ({error.strerror}); "
                "raw frames need their size and pixel format"
            ) from error
        try:
            self._stream = choose_track(self._container, options.video_track, str(path))
            _check_codec(self._stream.codec_context)
        except InvalidInput as unreadable:
            self._container.close()
            raise self._fault(str(unreadable)) from None
        self._file = path.open("rb")  # Now, since a recorder may delete it while it is read.
        self._clock = Clock(self._container, self._stream)
        self._damage = Damage(self._file, self._container, self._stream)
        self._maker = FrameMaker(
            self._stream.codec_context,
            stated_aspect=self._stream.sample_aspect_ratio,
            matrix=options.color_matrix,
            range=options.color_range,
        )
        self._machine_fault: Exception | None = None  # Of the disk or the memory, which may pass.
        self.fps = options.fps or self._clock.fps
        self.count = self._damage.count
        self.lacks_times = not (options.fps or self._clock.has_times)

    def close(self) -> None:
        self._file.close()
        self._container.close()

    def frames(self) -> Generator[Frame, None, None]:
        decoded_count = undecodable = 0
        for packet in self._packets():
            try:
                pictures = self._stream.decode(packet)
            except av.FFmpegError as error:
                # A bare stream's tail of zeros comes as a packet.
                if not is_bare(self._container.format) or any(bytes(packet)):
                    self._note(error)
                undecodable += 1
                self._clock.lose_packet()
                continue
            for picture in pictures:
                if picture.is_corrupt:
                    self._damage.note("a frame had errors")
                time = self._time_of(picture, decoded_count + undecodable)
                try:
                    frame = self._maker.frame(picture, time)
                except av.FFmpegError:
                    self._damage.note("a frame has colours that FFmpeg cannot convert")
                    undecodable += 1
                    continue
                yield frame
                decoded_count += 1
        if damage := self._damage.verdict(self._clock.fps):
            raise self._fault(
                f"it is cut off or damaged ({damage}); {decoded_count} frames were read"
            ) from self._machine_fault
        if decoded_count == 0:
            raise self._fault("it holds no frame, so it is empty or cut off")

    def _packets(self) -> Generator[av.Packet[Any], None, None]:
        """The last one is empty, and brings out the frames that the decoder still holds."""
        try:
            for packet in self._demux():
                if packet.size == 0:
                    # PyAV ends with one for each stream, and fails at a stream that began late.
                    if packet.pos is None and packet.dts is None:
                        break
                    continue
                is_ours = packet.stream is self._stream
                self._damage.follow(packet, is_video=is_ours)
                if is_ours:
                    self._clock.follow(packet)
                    yield packet
        except av.InvalidDataError as error:
            self._damage.note_unreadable_rest(error.strerror)
        except av.FFmpegError as error:
            self._note(error)
        last = av.Packet()
        if self._stream.time_base:
            last.time_base = self._stream.time_base
        yield last

    def _demux(self) -> Generator[av.Packet[Any], None, None]:
        try:
            yield from self._container.demux()
        except BlockingIOError:
            # MPEG-TS says "try again" after a tail without packets, and still holds the last frame.
            yield from self._container.demux()

    def _note(self, error: av.FFmpegError) -> None:
        self._damage.note(error.strerror)
        if isinstance(error, (OSError, MemoryError)):
            self._machine_fault = error

    def _time_of(self, picture: av.VideoFrame, index: int) -> float | None:
        """`index` counts lost frames too, so that they do not make the later ones early."""
        return index / self._stamp_rate if self._stamp_rate else self._clock.time_of(picture)

    def _fault(self, why: str) -> InvalidInput:
        return InvalidInput(f"cannot read the video {self._path}: {why}")


def _check_codec(codec: av.VideoCodecContext | None) -> None:
    if codec is None:
        raise InvalidInput("PyAV has no decoder for its codec")
    if codec.name in _TEXT_CODECS:
        raise InvalidInput("it is a text file")
    if max(codec.width, codec.height) > MAX_SIDE:
        raise InvalidInput(
            f"it is {codec.width}x{codec.height}, but the limit is {MAX_SIDE} pixels a side"
        )
