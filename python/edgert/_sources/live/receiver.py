"""The process that talks to a network camera, and passes its packets on undecoded.

FFmpeg's network calls cannot be interrupted through PyAV, and its log, which is one for the whole
process, repeats URLs and Authorization headers. In a process of its own it can be ended at any
moment, and its log is nobody else's. This file runs as a script, and imports nothing of edgert.

Standard input is a socket. Each line on it asks for one connection. The answer is a DESCRIPTION,
PACKETs and a closing message, each a HEADER and so many bytes.
"""

import json
import os
import select
import socket
import struct
import sys
import threading
import time
from typing import Any

HEADER = struct.Struct("=cIqd")  # Kind, bytes, presentation time in microseconds, arrival.
DESCRIPTION, PACKET, ENDED, LOST, REFUSED = b"D", b"P", b"E", b"L", b"R"
NO_TIME = -(1 << 63)
GRACE = 0.2  # Seconds to say goodbye to a camera, some of which allow only a few sessions.

_JPEG_FORMATS = ("mpjpeg", "mjpeg", "jpeg_pipe")  # FFmpeg makes up their times and rate.
_END_SLACK = 1.0  # Seconds.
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


def _relay(parent: socket.socket, container: Any, *, is_http: bool) -> tuple[bytes, str]:
    import av

    if not container.streams.video:
        raise _Unsuitable("it has no video stream")
    stream = container.streams.video[0]
    if stream.codec_context is None:
        raise _Unsuitable("PyAV has no decoder for its codec")
    name = container.format.name
    if is_http and name != "mpjpeg" and (container.size or container.duration):
        raise _Unsuitable("it is a file and not a live stream; download it first")
    timed = name not in _JPEG_FORMATS and not (
        container.format.flags & av.format.Flags.no_timestamps.value
    )
    rate = stream.average_rate or stream.guessed_rate
    description = {
        "codec": stream.codec_context.name,
        "extradata": (stream.codec_context.extradata or b"").hex(),
        # Without a rate in the stream, FFmpeg's guess is that of RTP's clock.
        "fps": float(rate) if timed and rate and rate <= 1000 else None,
    }
    _send(parent, DESCRIPTION, json.dumps(description).encode())
    reached = 0.0
    try:
        for packet in container.demux(stream):
            pts = NO_TIME
            if timed and packet.pts is not None:
                reached = float(packet.pts * packet.time_base)
                pts = round(reached * 1e6)
            if packet.size:
                _send(parent, PACKET, bytes(packet), pts)
    except av.InvalidDataError:  # Which is also how MJPEG ends.
        return LOST, "its stream broke off"
    except av.FFmpegError as error:
        return LOST, f"its stream broke off ({error.strerror})"
    # A recorder plays back over RTSP too, and that must not start over when it is done.
    if timed and container.duration and reached >= container.duration / 1e6 - _END_SLACK:
        return ENDED, ""
    return LOST, "it closed the connection"


def _connect(parent: socket.socket, request: dict[str, Any]) -> tuple[bytes, str]:
    import av

    av.logging.set_level(av.logging.ERROR)
    av.logging.set_skip_repeated(False)
    url = request["url"]
    try:
        with av.logging.Capture(local=False) as log:
            container = av.open(url, container_options=request["options"], metadata_errors="ignore")
        av.logging.set_level(None)
        with container:
            return _relay(parent, container, is_http=url.startswith("http"))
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
        causes = (cause for words, cause in _CAUSES.items() if words.lower() in str(log).lower())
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
