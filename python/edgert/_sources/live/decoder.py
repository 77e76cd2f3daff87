"""Decodes a camera's packets as they come."""

from __future__ import annotations

from collections import deque
from typing import cast

import av

from edgert._sources.live.driver import Capture
from edgert._sources.video import frame_from_decoder


class Decoder:
    def __init__(self, codec: str, extradata: bytes = b"") -> None:
        self.ready: deque[Capture] = deque()
        self._context = cast(av.VideoCodecContext, av.CodecContext.create(codec, "r"))
        self._context.thread_type = "SLICE"  # Each thread for whole frames would hold one back.
        if extradata:
            self._context.extradata = extradata
        self._started = False

    def decode(self, data: bytes | bytearray | None, microseconds: int | None, at: float) -> int:
        """Adds to `ready`, and returns how many frames were damaged. None is the end."""
        packet = None
        if data is not None:
            packet = av.Packet(len(data))  # Decoders read past the end, and this has room for it.
            packet.update(bytes(data))
            packet.pts = microseconds
        try:
            pictures = self._context.decode(packet)
        except av.FFmpegError:
            return int(self._started)  # Before the first key frame, there is nothing to lose.
        whole = [picture for picture in pictures if not picture.is_corrupt]
        for picture in whole:
            clock = None if picture.pts is None else picture.pts / 1e6
            self.ready.append(Capture(frame_from_decoder(picture), at, clock))
            self._started = True
        return len(pictures) - len(whole)
