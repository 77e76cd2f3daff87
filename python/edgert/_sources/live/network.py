"""RTSP and HTTP cameras. A receiver process holds the connection, and this one decodes.

FFmpeg's network calls cannot be interrupted in place, and its log repeats passwords. So the
receiver is killed when it hangs, ends with this process, and logs nowhere. A program that embeds
Python names the interpreter with `multiprocessing.set_executable`.

- Basic and Digest logins work. Write `/`, `?`, `#` and `%` in a password as `%2F`, `%3F`, `%23` and
  `%25`.
- Names, logs, errors, reports, traces and edgert's part of a traceback show only an address's
  scheme, host and port. Give `edgert.stream` a `name` to tell one recorder's channels apart.
- HTTP carries MJPEG or MPEG-TS. Pictures are found by JPEG's own markers, so a camera's boundaries,
  part headers and lengths may be wrong or missing.
- RTSP playback that declares a length ends there, and `--policy all` takes its every frame. A file
  behind an HTTP address is refused: download it.
"""

from __future__ import annotations

import json
import os
import socket
import subprocess
import sys
from contextlib import suppress
from multiprocessing.spawn import get_executable

from edgert._sources.address import Address
from edgert._sources.live import receiver
from edgert._sources.live.decoder import Decoder
from edgert._sources.live.driver import Capture, Lost, Refused, Waiter
from edgert._sources.live.jpeg_stream import JpegStream
from edgert._sources.options import Transport


def _ffmpeg_options(address: Address, transport: Transport) -> dict[str, str]:
    options = {
        "protocol_whitelist": "http,https,httpproxy,tcp,tls,udp,rtp,crypto",
        # By default FFmpeg studies a stream for seconds, and holds packets to fill in their times.
        # `nobuffer` is no help: it throws the first key frame away.
        "fflags": "-genpts",
        "fpsprobesize": "0",
        "analyzeduration": "100000",
        "tls_verify": "1",
    }
    if address.scheme.startswith("rtsp"):
        options |= {"rtsp_transport": transport, "allowed_media_types": "video", "probesize": "32"}
        if transport == "tcp":  # A camera or a relay drops packets too. Only a queue notices.
            options["reorder_queue_size"] = "2"
    if address.scheme.endswith("s"):
        import ssl

        # The library in PyAV's wheel looks where its build machine kept the certificates.
        if authorities := ssl.get_default_verify_paths().cafile:
            options["ca_file"] = authorities
    return options


class NetworkCamera:
    def __init__(self, address: Address, transport: Transport, waiter: Waiter) -> None:
        self.fps: float | None = None
        self.lost_frames = 0
        self._address = address
        self._options = _ffmpeg_options(address, transport)
        self._waiter = waiter
        self._receiver: _Receiver | None = None
        self._decoder: Decoder | None = None
        self._jpegs = JpegStream()
        self._ending: tuple[bytes, str] | None = None  # Once the receiver is idle again.

    def connect(self, deadline: float) -> None:
        self._ending = None
        self._receiver = self._receiver or _Receiver(self._address, self._waiter)
        self._receiver.request(self._address, self._options)

    def read(self, deadline: float) -> Capture | None:
        while not (self._decoder and self._decoder.ready):
            if self._ending is None:
                self._take_message(deadline)
                continue
            kind, reason = self._ending
            if kind == receiver.ENDED:
                return None
            raise (Refused if kind == receiver.REFUSED else Lost)(reason)
        return self._decoder.ready.popleft()

    def disconnect(self) -> None:
        if self._ending is None:
            self.close()
        self._decoder = None

    def close(self) -> None:
        if self._receiver:
            self._receiver.end(gently=self._decoder is not None)
        self._receiver = self._decoder = None

    def _take_message(self, deadline: float) -> None:
        assert self._receiver
        kind, data, pts, arrived = self._receiver.receive(deadline)
        known = None if pts == receiver.NO_TIME else pts
        if kind == receiver.DESCRIPTION:
            description = json.loads(data)
            self.fps = description["fps"]
            extradata = bytes.fromhex(description["extradata"])
            self._decoder = Decoder(description["codec"], self._count_lost, extradata)
            self._jpegs = JpegStream()
        elif kind == receiver.PACKET and self._decoder:
            self._decoder.decode(bytes(data), known, arrived)
        elif kind == receiver.PACKET_AFTER_LOSS and self._decoder:
            self._decoder.decode_after_loss(bytes(data), known, arrived)
        elif kind == receiver.JPEG_BYTES and self._decoder:
            for picture in self._jpegs.add(data):
                self._decoder.decode(picture, None, arrived)
        else:
            self._ending = kind, data.decode()
            if self._decoder:
                self._decoder.restart(arrived)

    def _count_lost(self, frames: int) -> None:
        self.lost_frames += frames


class _Receiver:
    def __init__(self, address: Address, waiter: Waiter) -> None:
        self._waiter = waiter
        self._socket, theirs = socket.socketpair()
        with theirs:
            try:
                self._process = subprocess.Popen(
                    [get_executable(), "-S", receiver.__file__],
                    stdin=theirs.fileno(),
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    env={
                        name: text for name, text in os.environ.items() if not address.is_in(text)
                    },
                    start_new_session=True,  # Ctrl-C is this process's to handle.
                )
            except OSError as error:
                self._socket.close()
                raise Lost(f"its receiver process cannot start ({error})") from None

    def request(self, address: Address, options: dict[str, str]) -> None:
        """The URL goes this way because anyone can read a process's arguments."""
        request = {"options": options, "path": [str(folder) for folder in sys.path]}
        with suppress(ConnectionError):  # Its death is for receive() to report.
            self._socket.sendall(
                f"{json.dumps({**request, 'url': address.reveal()})}\n".encode(),
                socket.MSG_NOSIGNAL,
            )

    def receive(self, deadline: float) -> tuple[bytes, bytearray, int, float]:
        kind, size, pts, arrived = receiver.HEADER.unpack(
            self._read(receiver.HEADER.size, deadline)
        )
        return kind, self._read(size, deadline), pts, arrived

    def end(self, *, gently: bool) -> None:
        # Closing alone would go unnoticed while a forked process holds a copy.
        self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()
        try:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(receiver.GRACE if gently else 0)
        finally:
            self._process.kill()
            self._process.wait()

    def _read(self, size: int, deadline: float) -> bytearray:
        data = bytearray(size)
        rest = memoryview(data)
        while rest:
            self._waiter.until_readable(self._socket.fileno(), deadline)
            try:
                count = self._socket.recv_into(rest)
            except ConnectionError:
                count = 0
            if count == 0:
                raise Lost("its receiver process ended")
            rest = rest[count:]
        return data
