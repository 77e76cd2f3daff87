"""The process that talks to a network camera, and passes its packets on undecoded.

FFmpeg's network calls cannot be interrupted through PyAV, and its log, which is one for the whole
process, repeats URLs and Authorization headers. In a process of its own it can be ended at any
moment, and its log is nobody else's. This file runs as a script, and imports nothing of edgert.

Standard input is a socket. Each line on it asks for one connection. The answer is a DESCRIPTION,
the stream's data and a closing message, each a HEADER and so many bytes.
"""

import json
import os
import re
import select
import socket
import struct
import sys
import threading
import time
from collections.abc import Iterator
from itertools import chain
from typing import Any

HEADER = struct.Struct("=cIqd")  # Kind, bytes, presentation time in microseconds, arrival.
DESCRIPTION, ENDED, LOST, REFUSED = b"D", b"E", b"L", b"R"
# Data: a frame; one in which, or next to which, something was lost; any piece of an MJPEG stream.
PACKET, PACKET_AFTER_LOSS, JPEG_BYTES = b"P", b"A", b"J"
NO_TIME = -(1 << 63)
GRACE = 0.2  # Seconds to say goodbye to a camera, some of which allow only a few sessions.

_END_SLACK = 1.0  # Seconds.
_IS_A_FILE = "it is a file and not a live stream; download it first"
_JPEG_START = b"\xff\xd8"
_TEXT = bytes(range(32, 127)) + b"\t\r\n"
_LONGEST_TEXT = 1 << 16  # Bytes before the first picture.
_MULTIPART = re.compile(rb"\s*--|.*content-(type|length) *:", re.DOTALL | re.IGNORECASE)
_RTP_LOSS = "RTP: missed"  # In FFmpeg's log, and nowhere else.
# FFmpeg reports these only in its log, whose own words are never passed on.
_CAUSES = {
    "Failed to resolve": (LOST, "its host name is not known"),
    "certificate": (REFUSED, "its certificate is not trusted; name it in SSL_CERT_FILE"),
    "461 Unsupported": (REFUSED, "it does not offer this transport; try the other"),
}


class _Unsuitable(Exception):
    pass


def _send(parent: socket.socket, kind: bytes, data: bytes, pts: int = NO_TIME) -> None:
    try:
        parent.sendall(HEADER.pack(kind, len(data), pts, time.monotonic()) + data)
    except OSError:
        sys.exit()  # Unwinding closes the camera's session.


def _describe(
    parent: socket.socket, codec: str, extradata: bytes = b"", fps: float | None = None
) -> None:
    description = {"codec": codec, "extradata": extradata.hex(), "fps": fps}
    _send(parent, DESCRIPTION, json.dumps(description).encode())


def _relay_packets(parent: socket.socket, container: Any, log: list[Any]) -> tuple[bytes, str]:
    import av

    if not container.streams.video:
        raise _Unsuitable("it has no video stream")
    stream = container.streams.video[0]
    if stream.codec_context is None:
        raise _Unsuitable("PyAV has no decoder for its codec")
    timed = not container.format.flags & av.format.Flags.no_timestamps.value
    rate = stream.average_rate or stream.guessed_rate
    # Without a rate in the stream, FFmpeg's guess is that of RTP's clock.
    fps = float(rate) if timed and rate and rate <= 1000 else None
    _describe(parent, stream.codec_context.name, stream.codec_context.extradata or b"", fps)
    reached, was_marked = 0.0, False
    try:
        for packet in container.demux(stream):
            pts = NO_TIME
            if timed and packet.pts is not None:
                reached = float(packet.pts * packet.time_base)
                pts = round(reached * 1e6)
            # FFmpeg's parser lags a frame, so MPEG-TS's mark of a loss can come one too early.
            lost = packet.is_corrupt or was_marked or any(_RTP_LOSS in text for *_, text in log)
            was_marked = packet.is_corrupt
            log.clear()
            if packet.size:
                _send(parent, PACKET_AFTER_LOSS if lost else PACKET, bytes(packet), pts)
    except av.FFmpegError as error:
        return LOST, f"its stream broke off ({error.strerror})"
    # A recorder plays back over RTSP too, and that must not start over when it is done.
    if timed and container.duration and reached >= container.duration / 1e6 - _END_SLACK:
        return ENDED, ""
    return LOST, "it closed the connection"


class _Body:
    """The body of an HTTP answer, as a file whose start has been looked at."""

    def __init__(self, answer: Any) -> None:
        self.ending = "it closed the connection"
        self.head = b""
        self._rest = b""
        pieces = self._receive(answer)
        for piece in pieces:
            self.head += piece
            if len(self.head.lstrip(_TEXT)) >= len(_JPEG_START) or len(self.head) > _LONGEST_TEXT:
                break
        self.pieces = chain([self.head], pieces)

    def holds_jpegs(self) -> bool:
        binary = self.head.lstrip(_TEXT)
        text = self.head.removesuffix(binary)
        return binary.startswith(_JPEG_START) or bool(binary and _MULTIPART.match(text))

    def read(self, size: int) -> bytes:
        piece = self._rest or next(self.pieces, b"")
        self._rest = piece[size:]
        return piece[:size]

    def _receive(self, answer: Any) -> Iterator[bytes]:
        import av

        try:
            yield from (bytes(packet) for packet in answer.demux() if packet.size)
        except av.FFmpegError as error:
            self.ending = f"its stream broke off ({error.strerror})"


def _relay_http(
    parent: socket.socket, url: str, options: dict[str, str], log: list[Any]
) -> tuple[bytes, str]:
    """FFmpeg's reader of multipart is stricter than cameras are, so it is given only the rest."""
    import av

    as_bytes = {**options, "raw_packet_size": "65536", "probesize": "32"}
    with av.open(url, format="data", container_options=as_bytes) as answer:
        has_length = (answer.size or 0) > 0  # PyAV 17 gives an error's code for none.
        body = _Body(answer)
        if not body.head:
            return LOST, body.ending
        if body.holds_jpegs():
            if has_length and body.head.startswith(_JPEG_START):
                raise _Unsuitable(_IS_A_FILE)
            _describe(parent, "mjpeg")
            for piece in body.pieces:
                log.clear()
                _send(parent, JPEG_BYTES, piece)
            return LOST, body.ending
        if has_length and b"\0" in body.head:  # Or FFmpeg would read all of it to find its index.
            raise _Unsuitable(_IS_A_FILE)
        with av.open(body, "r", container_options=options, metadata_errors="ignore") as container:
            if has_length or container.duration:
                raise _Unsuitable(_IS_A_FILE)
            return _relay_packets(parent, container, log)


def _connect(parent: socket.socket, request: dict[str, Any]) -> tuple[bytes, str]:
    import av

    av.logging.set_level(av.logging.WARNING)
    av.logging.set_skip_repeated(False)
    url, options = request["url"], request["options"]
    try:
        with av.logging.Capture(local=False) as log:
            if url.startswith("http"):
                return _relay_http(parent, url, options, log)
            with av.open(url, container_options=options, metadata_errors="ignore") as container:
                return _relay_packets(parent, container, log)
    except _Unsuitable as unsuitable:
        return REFUSED, str(unsuitable)
    except (av.HTTPUnauthorizedError, av.HTTPForbiddenError):
        return REFUSED, "it refused the user name or password"
    except av.HTTPNotFoundError:
        return LOST, "it has no stream at that path"
    except av.InvalidDataError:
        return LOST, "its answer is not a video stream"
    except av.EOFError:
        return LOST, "it closed the connection"
    except av.FFmpegError as error:
        errors = " ".join(text for level, _, text in log if level <= av.logging.ERROR).lower()
        causes = (cause for words, cause in _CAUSES.items() if words.lower() in errors)
        declined = isinstance(error, av.HTTPOtherClientError)
        otherwise = "it declined the request, and may have no video" if declined else error.strerror
        return next(causes, (LOST, str(otherwise)))


def _end_with(parent: socket.socket) -> None:
    hang_up = select.poll()
    hang_up.register(parent, select.POLLRDHUP)
    hang_up.poll()
    time.sleep(GRACE)
    os._exit(0)


def main() -> None:
    parent = socket.socket(fileno=0)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    for line in parent.makefile("rb"):
        request = json.loads(line)
        sys.path[:] = request["path"]
        kind, reason = _connect(parent, request)
        _send(parent, kind, reason.encode())


if __name__ == "__main__":
    main()
