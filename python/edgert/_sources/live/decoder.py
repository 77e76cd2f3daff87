"""Decodes a camera's packets as they come, and holds back every picture that rests on a loss.

A picture that is held back counts in `lost_frames`, as does one that never came. Those are counted
by the camera's clock, so at a variable rate their number is an estimate.

- Lost RTP or MPEG-TS packets show in their sequence numbers or continuity counters. They cost the
  frame before, whose end may be missing, and all up to the next whole key frame.
- A frame that the camera or a V4L2 driver dropped or damaged is noticed by the driver, H.264's
  frame numbers or the decoder. It costs all up to the next whole key frame.
- A JPEG that lacks its end costs only itself.
- A camera that refreshes its picture strip by strip is back after one whole pass.

Nothing is buffered, but FFmpeg knows that an H.264 or HEVC frame is complete only when the next one
begins, and B-frames add their own delay. Frames are decoded before any is dropped, so a machine
that cannot decode in real time falls behind. H.264 is decoded on one thread, since FFmpeg looks for
damage only then.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from statistics import median
from typing import Any, cast

import av

from edgert._sources.decoded import FrameMaker
from edgert._sources.live.driver import Capture
from edgert._sources.live.h264 import FrameNumbers

# Once flushed, these give nothing until the picture is whole again, also where a camera refreshes
# it strip by strip and sends no key frame.
_WAIT_BY_THEMSELVES = ("h264", "hevc")
_LONGEST_COUNTED_LOSS = 60.0  # Seconds. Beyond that, the camera's clock has jumped.


class Decoder:
    def __init__(
        self, codec: str, count_lost: Callable[[int], None], extradata: bytes = b""
    ) -> None:
        self.ready: deque[Capture] = deque()
        self._count_lost = count_lost
        self._context = _open_context(codec, extradata)
        self._maker = FrameMaker(self._context)
        self._is_jpeg = codec == "mjpeg"
        self._numbers = FrameNumbers(extradata) if codec == "h264" else None
        self._needs_key_frame = codec not in _WAIT_BY_THEMSELVES
        self._inside = 0  # Packets whose pictures have not come out.
        self._interlaced = False  # If so, a picture may take two packets.
        self._marks_ends = False  # Some cameras leave out a JPEG's last marker.
        self._started = False  # Before the first picture, there is nothing to lose.
        self._clock: float | None = None  # The latest picture's, before anything was amiss.
        self._accounted: int | None = None  # Frames since then. None if nothing is amiss.
        self._steps: deque[float] = deque(maxlen=15)

    def decode(self, data: bytes, microseconds: int | None, at: float) -> None:
        """Adds to `ready`. `at` is when the packet came."""
        if self._numbers and self._numbers.skips(data):
            self.restart(at)
        if not data or self._is_cut_short(data):
            self.discard(at)
            return
        packet = av.Packet(len(data))  # Decoders read past the end, and this has room for it.
        packet.update(data)
        packet.pts = microseconds
        self._inside += 1
        if not self._run(packet, at):
            self._flush()
        elif (withheld := self._inside - self._context.reorder_depth) > 0:
            self._inside -= withheld
            if self._accounted is not None or not self._interlaced:
                self._lose(withheld)

    def decode_after_loss(self, data: bytes, microseconds: int | None, at: float) -> None:
        """For a packet in which, or next to which, the network lost something."""
        if self._is_jpeg:  # RTP passes on only whole ones, and none refers to another.
            self._lose(0)
            self.decode(data, microseconds, at)
        else:
            self.discard(at)

    def discard(self, at: float) -> None:
        """For a frame that came damaged, or not at all."""
        self.restart(at)
        self._lose(1)

    def restart(self, at: float) -> None:
        """Takes the pictures that are still inside, and forgets all that a later one could use."""
        self._run(None, at)
        self._flush()

    def _flush(self) -> None:
        self._context.flush_buffers()
        self._needs_key_frame = self._context.name not in _WAIT_BY_THEMSELVES
        self._lose(max(self._inside, 0))
        self._inside = 0

    def _is_cut_short(self, data: bytes) -> bool:
        """The decoder misses a cut in a JPEG's last block, or between its scans."""
        if not self._is_jpeg:
            return False
        has_end = data.rfind(b"\xff\xd9") > data.find(b"\xff\xda")
        self._marks_ends |= has_end
        return self._marks_ends and not has_end

    def _run(self, packet: av.Packet[Any] | None, at: float) -> bool:
        """False at damage."""
        try:
            pictures = self._context.decode(packet)
        except av.FFmpegError:
            return False
        for picture in pictures:
            if picture.is_corrupt:
                return False
            self._inside -= 1
            self._needs_key_frame &= not picture.key_frame
            if self._needs_key_frame:
                self._lose(1)
                continue
            clock = None if picture.pts is None else picture.pts / 1e6
            self.ready.append(Capture(self._maker.frame(picture), at, clock))
            self._started, self._interlaced = True, picture.interlaced_frame
            if packet is None:  # B-frames that belong before it may be among the lost.
                self._accounted = (self._accounted or 0) + 1
            else:
                self._follow_clock(clock)
        return True

    def _follow_clock(self, clock: float | None) -> None:
        """Frames of which nothing came show only in the clock."""
        step = 0.0 if clock is None or self._clock is None else clock - self._clock
        if 0 < step < _LONGEST_COUNTED_LOSS:
            if self._accounted is None:
                self._steps.append(step)
            elif self._steps:
                self._lose(max(round(step / median(self._steps)) - 1 - self._accounted, 0))
        self._accounted, self._clock = None, clock

    def _lose(self, frames: int) -> None:
        if self._started:
            self._accounted = (self._accounted or 0) + frames
            self._count_lost(frames)


def _open_context(codec: str, extradata: bytes) -> av.VideoCodecContext:
    context = cast(av.VideoCodecContext, av.CodecContext.create(codec, "r"))
    context.thread_type = "SLICE"  # Each thread for whole frames would hold one back.
    if codec == "h264":  # With threads for its slices, it does not look for damage.
        context.thread_count = 1
    if codec == "mjpeg":  # Others would then also refuse the odd side notes of many cameras.
        context.options = {"err_detect": "explode"}
    if extradata:
        context.extradata = extradata
    return context
