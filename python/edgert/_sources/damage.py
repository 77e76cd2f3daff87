"""Tells whether a video file lost anything. Demuxers skip damage and end early without a word."""

from __future__ import annotations

from io import BufferedReader
from typing import Any

import av

from edgert._sources.clock import is_bare, may_jump
from edgert._sources.endings import ends_early, has_unread_video, is_padded

# Their packets come in the file's order, with a few bytes between one and the next.
_DENSE_FORMATS = ("matroska,webm", "flv")
_LARGEST_HEADERS = 1024  # Bytes.
_UNKNOWN_COUNT = 1 << 30  # Or more: what FFmpeg declares when it writes to a pipe.
_PARSER_DELAY = 3  # Packets by which the mark of lost bytes may come before the loss.


class Damage:
    def __init__(
        self, file: BufferedReader, container: av.container.InputContainer, track: av.VideoStream
    ) -> None:
        self.count = track.frames if 0 < track.frames < _UNKNOWN_COUNT else None  # As declared.
        self._file = file
        self._format = container.format.name
        self._stream_ids = {stream.id for stream in container.streams}
        # Where no header declares a length, FFmpeg works one out from what is there.
        declares_length = not (
            is_bare(container.format)
            or may_jump(container.format)
            or self._format == "yuv4mpegpipe"
            or track.frames >= _UNKNOWN_COUNT
            or (self._format == "avi" and not self.count)
        )
        self._promised = declares_length and (container.duration or 0) / av.time_base  # Seconds.
        self._last_packet = range(0)  # Its bytes.
        self._marked: int | None = None  # The latest packet with lost bytes, by number.
        self._is_dense = container.format.name in _DENSE_FORMATS
        self._noted: str | None = None
        self._packets = 0
        self._reached = 0.0  # Seconds, in any stream.
        self._ends_in_mid_packet = False
        self._block: int | None = None  # Where the latest one starts.
        self._next_byte = 0  # The furthest that the next may start.
        self._skipped_bytes = False
        self._next_time: int | None = None

    def note(self, what: str | None) -> None:
        self._noted = what

    def note_unreadable_rest(self, what: str | None) -> None:
        """The demuxer has met bytes that it does not know, and has stopped."""
        # The closing boundary of multipart JPEG is among those, and is left to `ends_early`.
        if self._format != "mpjpeg" and not is_padded(self._file, self._last_packet):
            self.note(what)

    def follow(self, packet: av.Packet[Any], *, is_video: bool) -> None:
        """Takes each packet of the file."""
        if packet.pts is not None and (tick := packet.time_base):
            end = (packet.pts + (packet.duration or 0)) * float(tick)
            self._reached = max(self._reached, end)
        if packet.pos is not None and packet.pos >= self._last_packet.start:
            self._last_packet = range(packet.pos, packet.pos + packet.size)
        if self._is_dense:
            self._look_for_hole(packet, is_video=is_video)
        if is_video:
            self._packets += 1
            if self._format == "mpegts":
                self._look_for_lost_packets(packet)
            # Only the last one counts: the seams of joined segments are marked too.
            self._ends_in_mid_packet = packet.is_corrupt

    def verdict(self, fps: float | None) -> str | None:
        """`fps` is what the header declares."""
        count = self.count
        # A frame count alone is not proof: edit lists leave frames out on purpose.
        if self._promised and not (count and self._packets >= count):
            slack = (1.5 if count else 4) / (fps or 25)
            if self._reached < self._promised - slack:
                return f"it ends at {self._reached:.2f} s of {self._promised:.2f} s"
        if self._ends_in_mid_packet:
            return "its last packet is incomplete"
        if self._format == "mpegts" and has_unread_video(
            self._file, self._last_packet, self._stream_ids
        ):
            return "it goes on with another programme, as where two recorders' files were joined"
        if ends_early(self._file, self._format, self._last_packet):
            return "its end is missing"
        return self._noted

    def _look_for_lost_packets(self, packet: av.Packet[Any]) -> None:
        """A seam is marked as a loss is, and time may jump there, but a key frame follows it."""
        if packet.is_corrupt:
            self._marked = self._packets
        if packet.dts is None or not packet.duration:
            return
        marked = self._marked is not None and self._packets - self._marked <= _PARSER_DELAY
        late = self._next_time is not None and packet.dts > self._next_time
        if marked and late and not packet.is_keyframe:
            self.note(f"frames are lost after the first {self._packets - 1}")
        self._next_time = packet.dts + packet.duration * 3 // 2

    def _look_for_hole(self, packet: av.Packet[Any], *, is_video: bool) -> None:
        """Time alone may jump, at a variable rate, and bytes alone may be padding. Both is loss."""
        # Packets of sound may share a block.
        if packet.pos is not None and packet.pos != self._block:
            self._skipped_bytes |= self._block is not None and packet.pos > self._next_byte
            self._block, self._next_byte = packet.pos, packet.pos + _LARGEST_HEADERS
        self._next_byte += 2 * packet.size  # An alpha plane lies beside its frame, uncounted.
        if not is_video or packet.pts is None or not packet.duration:
            return
        if self._skipped_bytes and self._next_time is not None and packet.pts > self._next_time:
            self.note(f"frames before {float(packet.pts * (packet.time_base or 0)):.2f} s are lost")
        self._skipped_bytes = False
        # B-frames put a packet a few frames ahead of those before it.
        self._next_time = max(self._next_time or 0, packet.pts + 5 * packet.duration)
