"""Tells whether a video file lost anything. Demuxers skip damage and end early without a word."""

from __future__ import annotations

from typing import Any

import av

# Their packets come in the file's order, with a few bytes between one and the next.
_DENSE_FORMATS = ("matroska,webm", "flv")
_LARGEST_HEADERS = 1024  # Bytes.


class Damage:
    def __init__(self, container: av.container.InputContainer) -> None:
        self._promised = container.duration and container.duration / av.time_base  # Seconds.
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

    def follow(self, packet: av.Packet[Any], *, is_video: bool) -> None:
        """Takes each packet of the file."""
        if packet.pts is not None and packet.time_base:
            end = (packet.pts + (packet.duration or 0)) * packet.time_base
            self._reached = max(self._reached, float(end))
        if self._is_dense:
            self._look_for_hole(packet, is_video=is_video)
        if is_video:
            self._packets += 1
            # Only the last one counts: the seams of joined segments are marked too.
            self._ends_in_mid_packet = packet.is_corrupt

    def verdict(self, count: int | None, fps: float | None) -> str | None:
        """`count` and `fps` are what the header declares."""
        # A frame count alone is not proof: edit lists leave frames out on purpose.
        if self._promised and not (count and self._packets >= count):
            slack = (1.5 if count else 4) / (fps or 25)
            if self._reached < self._promised - slack:
                return f"it ends at {self._reached:.2f} s of {self._promised:.2f} s"
        return "its last packet is incomplete" if self._ends_in_mid_packet else self._noted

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
