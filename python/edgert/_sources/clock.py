"""When a player would show each picture of a video file."""

from __future__ import annotations

import math
from collections import deque
from fractions import Fraction
from typing import Any, cast

import av

_FASTEST_RATE = 1000  # From here on, a stated rate is only that of the clock's ticks.
_USUAL_STEP = Fraction(1, 25)
_LEAST_STEP = Fraction(1, 1000)
# Seconds by which a time must miss to be a jump of the clock, as FFmpeg has them.
_JUMP_BACK, _JUMP_AHEAD = Fraction(1, 10), 10
# These store the order of decoding alone, and FFmpeg's guesses are out of order with B-frames.
_DECODE_ORDER_FORMATS = ("avi", "asf")
# The bare bitstreams that hold times. The others hold a rate at most.
_TIMED_BITSTREAMS = ("m4v", "mpegvideo")
_NO_TIMESTAMPS = cast(int, av.format.Flags.no_timestamps.value)
_DISCONTINUOUS = cast(int, av.format.Flags.ts_discont.value)


def is_bare(format: av.ContainerFormat) -> bool:
    """Whether it is a bitstream or a run of pictures, whose times and length FFmpeg makes up."""
    return bool(format.flags & _NO_TIMESTAMPS) or format.name.endswith(("_pipe", "image2"))


def may_jump(format: av.ContainerFormat) -> bool:
    """Whether its clock may be set anew at any point, so that files can simply be joined."""
    return bool(format.flags & _DISCONTINUOUS)


class Clock:
    """Times are seconds from the file's start, and always rise."""

    def __init__(self, container: av.container.InputContainer, track: av.VideoStream) -> None:
        format, bare = container.format, is_bare(container.format)
        self._trusts_times = not bare or format.name in _TIMED_BITSTREAMS
        rates = [track.average_rate, track.guessed_rate]
        if bare:
            rates = [track.guessed_rate if self._trusts_times else track.codec_context.framerate]
        rate = next((rate for rate in rates if rate and rate < _FASTEST_RATE), None)
        self.fps = float(rate) if rate else None
        self.has_times = self._trusts_times or rate is not None
        tick, step = track.time_base or _USUAL_STEP, 1 / rate if rate else _USUAL_STEP
        start = _start_of(container)
        # Times are whole numbers of a unit that divides all of these: exact, and quick.
        lengths = tick, step, start or tick, _LEAST_STEP
        self._second = second = math.lcm(*(length.denominator for length in lengths))
        self._tick, self._usual_step = int(tick * second), int(step * second)
        self._in_decode_order = self._lacks_pts = format.name in _DECODE_ORDER_FORMATS
        self._packet_times: deque[int] = deque(maxlen=64)  # Of those still in the decoder.
        self._packets_rise = True
        self._timeline = _Timeline(start, second, jumps_ahead=may_jump(format))
        self._pts: int | None = None  # Of the picture before.

    def follow(self, packet: av.Packet[Any]) -> None:
        """Takes each packet of the track, before it is decoded."""
        ticks = packet.dts if self._lacks_pts else packet.pts
        if ticks is None or (self._packet_times and ticks < self._packet_times[-1]):
            self._packets_rise = False
        if ticks is not None and not packet.is_discard:
            self._packet_times.append(ticks)

    def lose_packet(self) -> None:
        """The latest one gives no picture."""
        if self._packet_times:
            self._packet_times.pop()

    def time_of(self, picture: av.VideoFrame) -> float | None:
        if not self.has_times:
            return None
        ticks = self._stated_ticks(picture) if self._trusts_times else None
        # The packet of an interlaced picture may be one field of it.
        known = picture.duration and not picture.interlaced_frame
        lasts = picture.duration * self._tick if known else self._usual_step
        time = self._timeline.place(None if ticks is None else ticks * self._tick, lasts)
        return time / self._second

    def _stated_ticks(self, picture: av.VideoFrame) -> int | None:
        pts, waiting = picture.pts, self._packet_times
        if pts is not None and not self._in_decode_order:
            if self._pts is None:  # What comes before the first key frame gives no picture.
                while waiting and waiting[0] < pts:
                    waiting.popleft()
            # A muxer that was given B-frames without times has stamped them as they came.
            elif pts < self._pts and self._packets_rise:
                self._in_decode_order = True
            self._pts = pts
        in_turn = waiting.popleft() if waiting else None
        return in_turn if self._in_decode_order else pts


class _Timeline:
    """Lays pictures end to end wherever their own times are missing, stand still or jump."""

    def __init__(self, start: Fraction | None, second: int, *, jumps_ahead: bool) -> None:
        """`start` is in seconds, and all else in units of which `second` make one.

        Without `start`, the first picture is at 0. Without `jumps_ahead`, a step forward of any
        length is a pause in the recording.
        """
        self._jump_ahead = _JUMP_AHEAD * second if jumps_ahead else None
        self._jump_back, self._least_step = int(_JUMP_BACK * second), int(_LEAST_STEP * second)
        self._shift = self._shift_before = -int((start or 0) * second)
        self._knows_start = start is not None
        self._earliest = self._due = 0  # For the next picture.
        self._stated: int | None = None
        self._just_jumped = False

    def place(self, stated: int | None, lasts: int) -> int:
        time = self._due
        if stated is not None and stated != self._stated:
            jumped = self._has_jumped(stated)
            if jumped:
                self._shift_before, self._shift = self._shift, self._due - stated
            elif abs(stated + self._shift_before - time) < lasts and self._just_jumped:
                self._shift = self._shift_before  # The jump was one stray time.
            time = max(stated + self._shift, self._earliest)
            self._stated, self._just_jumped = stated, jumped
        self._earliest, self._due = time + min(lasts, self._least_step), time + lasts
        return time

    def _has_jumped(self, stated: int) -> bool:
        if self._jump_ahead and stated + self._shift > self._due + self._jump_ahead:
            return True
        if self._stated is None:
            return stated + self._shift < 0 or not self._knows_start
        return stated < self._stated - self._jump_back


def _start_of(container: av.container.InputContainer) -> Fraction | None:
    """As `container.start_time`, which is rounded."""
    starts = [
        stream.start_time * stream.time_base
        for stream in (*container.streams.video, *container.streams.audio)
        if stream.start_time is not None and stream.time_base
    ]
    return min(starts, default=None)
