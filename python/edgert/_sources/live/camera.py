"""V4L2 cameras, through buffers that the driver maps.

FFmpeg's reader is not used: it cannot be interrupted, takes no padded rows, and drops colour tags.
"""

from __future__ import annotations

import ctypes
import errno
import mmap
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from edgert._core import Frame, _plane_shapes
from edgert._extras import require
from edgert._sources.live import videodev
from edgert._sources.live.camera_modes import CODECS, SEPARATE_FIELDS, Mode, WantedMode, choose_mode
from edgert._sources.live.driver import Capture, Lost, Refused, Waiter
from edgert._sources.live.videodev import ask
from edgert._sources.pixels import resolve_format

if TYPE_CHECKING:
    from edgert._sources.live.decoder import Decoder

_BUFFERS = 4
_REASONS = {
    errno.ENOENT: "there is no such device",
    errno.ENODEV: "it was unplugged",
    errno.EBUSY: "another program is using it",
    errno.EACCES: "permission is denied; join the group that owns it, which is usually `video`",
    errno.ENOSPC: "its USB bus has no bandwidth left; try mjpeg or a smaller size",
}


@contextmanager
def _as_loss() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Lost(_REASONS.get(error.errno or 0, error.strerror)) from None


class Camera:
    _mode: Mode

    def __init__(self, path: Path, wanted: WantedMode, waiter: Waiter) -> None:
        self.fps: float | None = None
        self.lost_frames = 0
        self._path = path
        self._wanted = wanted
        self._waiter = waiter
        self._device = -1
        self._kind = videodev.CAPTURE
        self._planes = (videodev.Plane * videodev.MOST_PLANES)()
        self._maps: list[list[mmap.mmap]] = []  # By buffer and plane.
        self._decoder: Decoder | None = None
        self._sequence: int | None = None

    def connect(self, deadline: float) -> None:
        with _as_loss():
            self._device = os.open(self._path, os.O_RDWR | os.O_NONBLOCK)
            self._kind = self._buffer_kind()
            self._mode = mode = choose_mode(self._device, self._kind, self._wanted)
            self.fps = mode.fps
            # A camera that is plugged in again has forgotten its settings.
            self._wanted = WantedMode(mode.size, self._wanted.fps, mode.format)
            if mode.format in CODECS:
                require("av", "video")
                from edgert._sources.live.decoder import Decoder

                self._decoder = Decoder(mode.format, self._count_lost)
            self._map_buffers()
            ask(self._device, videodev.STREAM_ON, ctypes.c_uint32(self._kind))

    def read(self, deadline: float) -> Capture:
        while not (self._decoder and self._decoder.ready):
            self._waiter.until_readable(self._device, deadline)
            with _as_loss():
                try:
                    pieces, captured = self._take_buffer()
                except BlockingIOError:
                    continue
            if pieces and self._decoder:
                self._decoder.decode(pieces[0], None, captured)
            elif pieces and (frame := _to_frame(pieces, self._mode)):
                return Capture(frame, captured)
            else:
                self._lose(1, captured)
        return self._decoder.ready.popleft()

    def disconnect(self) -> None:
        device, self._device = self._device, -1
        if device < 0:
            return
        if self._maps:
            with suppress(OSError):
                ask(device, videodev.STREAM_OFF, ctypes.c_uint32(self._kind))
        for planes in self._maps:
            for plane in planes:
                plane.close()
        self._maps, self._decoder, self._sequence = [], None, None
        os.close(device)

    close = disconnect

    def _lose(self, frames: int, at: float) -> None:
        self._count_lost(frames)
        if self._decoder:
            self._decoder.restart(at)

    def _count_lost(self, frames: int) -> None:
        self.lost_frames += frames

    def _buffer_kind(self) -> int:
        try:
            found = ask(self._device, videodev.QUERY_CAPABILITY, videodev.Capability())
        except OSError as error:
            if error.errno == errno.ENOTTY:
                raise Refused("it is not a V4L2 camera") from None
            raise
        can = found.of_node if found.of_device & videodev.HAS_OWN_CAPABILITIES else found.of_device
        if can & videodev.CAN_STREAM and can & videodev.CAN_CAPTURE:
            return videodev.CAPTURE
        if can & videodev.CAN_STREAM and can & videodev.CAN_CAPTURE_PLANES:
            return videodev.CAPTURE_PLANES
        raise Refused("it captures no video; a camera has several nodes, so try the one before it")

    def _map_buffers(self) -> None:
        request = videodev.BufferRequest(_BUFFERS, self._kind, videodev.MAPPED)
        for index in range(ask(self._device, videodev.REQUEST_BUFFERS, request).count):
            buffer = ask(self._device, videodev.QUERY_BUFFER, self._buffer(index))
            self._maps.append([])
            for part in self._parts(buffer):
                offset = part.place & 0xFFFFFFFF
                self._maps[-1].append(
                    mmap.mmap(self._device, part.length, prot=mmap.PROT_READ, offset=offset)
                )
            ask(self._device, videodev.QUEUE, buffer)

    def _take_buffer(self) -> tuple[list[bytes], float]:
        """A copy, so that frames may be kept while the driver has its few buffers back at once."""
        buffer = ask(self._device, videodev.DEQUEUE, self._buffer())
        captured = time.monotonic()
        if buffer.flags & videodev.CLOCK_MASK == videodev.MONOTONIC and buffer.seconds:
            captured = min(captured, buffer.seconds + buffer.microseconds / 1e6)
        if self._sequence is not None and buffer.sequence > self._sequence + 1:
            self._lose(buffer.sequence - self._sequence - 1, captured)
        self._sequence = buffer.sequence
        pieces = [
            memory[getattr(part, "start", 0) : part.used]
            for memory, part in zip(self._maps[buffer.index], self._parts(buffer), strict=True)
        ]
        damaged = buffer.flags & videodev.DAMAGED or not all(pieces)
        if not damaged and buffer.field in videodev.SEPARATE_FIELDS:
            raise Refused(SEPARATE_FIELDS)
        ask(self._device, videodev.QUEUE, buffer)
        return [] if damaged else pieces, captured

    def _buffer(self, index: int = 0) -> videodev.Buffer:
        buffer = videodev.Buffer(index, self._kind, memory=videodev.MAPPED)
        if self._kind == videodev.CAPTURE_PLANES:
            buffer.place, buffer.length = ctypes.addressof(self._planes), len(self._planes)
        return buffer

    def _parts(self, buffer: videodev.Buffer) -> list[videodev.Buffer] | list[videodev.Plane]:
        return [buffer] if self._kind == videodev.CAPTURE else self._planes[: buffer.length]


def _to_frame(pieces: list[bytes], mode: Mode) -> Frame | None:
    """None if bytes are missing, as they are when USB loses a packet."""
    format, bits = resolve_format(mode.format)
    shapes = _plane_shapes(format, *mode.size)
    strides: list[int] = []
    offsets = []
    start = end = 0
    for plane, (rows, row) in enumerate(shapes):
        if plane < len(pieces):
            start, end = end, end + len(pieces[plane])
            stride = mode.strides[plane] or row
        else:  # It follows the plane before, and is padded in proportion.
            stride = max(row, strides[0] // round(shapes[0][1] / row))
        if start + stride * (rows - 1) + row > end:
            return None
        strides.append(stride)
        offsets.append(start)
        start += stride * rows
    return Frame.from_buffer(
        b"".join(pieces),
        format,
        *mode.size,
        strides=strides,
        offsets=offsets,
        matrix=mode.matrix,
        range=mode.range,
        bits=bits,
    )
