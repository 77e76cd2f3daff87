"""Cameras on loopback that send one client exactly what a test gives them, and then hang up."""

import os
import re
import socket
import struct
import threading
import time
from contextlib import contextmanager, suppress
from unittest.mock import patch

FPS = 25
_PAYLOAD = 400  # Bytes in an RTP packet, so that a frame takes several.
_RTP_NAMES = {"h264": "H264", "hevc": "H265"}


@contextmanager
def _serving(scheme, answer):
    def serve():
        with suppress(OSError):
            client, _ = listener.accept()
            with client, client.makefile("rb") as requests:
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                answer(client, requests, over)

    over = threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as listener, patch.dict(os.environ, no_proxy="*"):
        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        try:
            yield f"{scheme}://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            over.set()
            listener.shutdown(socket.SHUT_RDWR)
            thread.join()


def _request(requests):
    return b"".join(iter(lambda: requests.readline() or b"\r\n", b"\r\n")).decode()


def http_camera(
    pieces, headers="Content-Type: multipart/x-mixed-replace;boundary=b", *, stay=False
):
    """`pieces` may be a generator that waits. With `stay`, silence follows them."""

    def answer(client, requests, over):
        _request(requests)
        client.sendall(f"HTTP/1.1 200 OK\r\n{headers}\r\n\r\n".encode())
        for piece in pieces:
            client.sendall(piece)
        if stay:
            over.wait()

    return _serving("http", answer)


def part(jpeg):
    return b"--b\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (
        len(jpeg),
        jpeg,
    )


def rtp_packets(codec, frames):
    """For each frame, a pair of its number and its bytes with start codes, a list of packets."""
    sequence, packets = 65500, []  # It wraps.
    for number, data in frames:
        units = re.split(b"\0?\0\0\1", data)[1:]
        payloads = [payload for unit in units for payload in _fragments(codec, unit)]
        packets.append([])
        for left, payload in zip(range(len(payloads), 0, -1), payloads, strict=True):
            sequence = (sequence + 1) % 65536
            kind = 96 | (left == 1) << 7
            header = struct.pack(">BBHII", 0x80, kind, sequence, 9000 + number * 90000 // FPS, 1)
            packets[-1].append(header + payload)
    return packets


def _fragments(codec, unit):
    if len(unit) <= _PAYLOAD:
        yield unit
        return
    if codec == "h264":
        header, kind, rest = bytes([unit[0] & 0xE0 | 28]), unit[0] & 0x1F, unit[1:]
    else:
        header, kind, rest = bytes([49 << 1, unit[1]]), unit[0] >> 1, unit[2:]
    size = _PAYLOAD // 2
    for at in range(0, len(rest), size):
        flags = (at == 0) << 7 | (at + size >= len(rest)) << 6
        yield header + bytes([flags | kind]) + rest[at : at + size]


def rtsp_camera(codec, packets):
    """`packets` holds a list for each frame. Silence follows them."""
    description = (
        "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=-\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\n"
        f"a=rtpmap:96 {_RTP_NAMES[codec]}/90000\r\na=control:video\r\n"
    )

    def play(client, port):
        with socket.socket(type=socket.SOCK_DGRAM) as datagrams:
            for frame in packets:
                for packet in frame:
                    if port:
                        datagrams.sendto(packet, ("127.0.0.1", int(port[1])))
                    else:
                        client.sendall(struct.pack(">cBH", b"$", 0, len(packet)) + packet)
                time.sleep(0.003 if port else 0)

    def answer(client, requests, _):
        while request := _request(requests):
            reply = ["RTSP/1.0 200 OK", re.search(r"CSeq: \d+", request)[0], "Session: 1"]
            body = description if request.startswith("DESCRIBE") else ""
            if request.startswith("SETUP"):
                reply.append(re.search(r"Transport: \S+", request)[0])
                port = re.search(r"client_port=(\d+)", request)
            client.sendall("\r\n".join([*reply, f"Content-Length: {len(body)}", "", body]).encode())
            if request.startswith("PLAY"):
                play(client, port)
                while client.recv(4096):
                    pass

    return _serving("rtsp", answer)
