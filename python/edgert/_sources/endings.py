"""Whether a video file ends inside one of its own parts, which demuxers take for a normal end.

Each check walks the parts' headers. Bytes that are no part, such as a tail of zeros or a camera's
own trailer, end the walk and are no cut.
"""

from __future__ import annotations

import io
import re
import struct
from collections.abc import Callable
from contextlib import suppress

import av

_LARGEST_INDEX = 1 << 16  # Bytes.
_MP4_BOXES = (b"ftyp", b"styp", b"moov", b"moof", b"mdat", b"sidx", b"mfra")
_AVI_CHUNK = re.compile(rb"\d\d(d[bc]|wb|tx|pc)|ix\d\d|idx1")
_MATROSKA_SEGMENT, _MATROSKA_CLUSTER = 0x18538067, 0x1F43B675
# With a cluster's time and its two kinds of block, and the cues.
_MATROSKA_PARTS = (_MATROSKA_SEGMENT, _MATROSKA_CLUSTER, 0xE7, 0xA0, 0xA3, 0x1C53BB6B)
_FLV_TAGS = (8, 9, 18)
_ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_ASF_PACKET = b"\x82\0\0"
_TS_SYNC, _TS_PACKET = b"\x47", 188
_TS_UNIT_START = re.compile(rb"\x47(?=([\x40-\x5f].)(.)(.))", re.DOTALL)
_VIDEO_UNIT = re.compile(rb"\0\0\x01[\xe0-\xef]")
_MXF_KEY = b"\x06\x0e\x2b\x34"
_CLOSING_BOUNDARY = re.compile(rb"\s*(--\S*\s*)?\0*")
_JPEG_START, _JPEG_SCAN, _JPEG_END = b"\xff\xd8\xff", b"\xff\xda", b"\xff\xd9"


class _File:
    def __init__(self, file: io.BufferedReader, last_packet: range) -> None:
        self.size = file.seek(0, io.SEEK_END)
        self.last_packet = last_packet
        self._file = file

    def read(self, at: int, count: int) -> bytes:
        self._file.seek(min(max(at, 0), self.size))
        return self._file.read(count)


def ends_early(file: io.BufferedReader, format: str, last_packet: range) -> bool:
    """`format` is the demuxer's name, and `last_packet` the bytes of the furthest that it gave."""
    check = _CHECKS.get(format.partition(",")[0])
    return check is not None and check(_File(file, last_packet))


def is_padded(file: io.BufferedReader, last_packet: range) -> bool:
    """Whether it ends in zeros, with no more than an index between those and its last packet."""
    file.seek(last_packet.stop)
    if not file.read(_LARGEST_INDEX).endswith(bytes(16)):
        return False
    return not any(block.strip(b"\0") for block in iter(lambda: file.read(1 << 20), b""))


def has_unread_video(file: io.BufferedReader, last_packet: range, read: set[int]) -> bool:
    """Whether MPEG-TS goes on with pictures. `read` has the packet numbers of its known streams."""
    file.seek(last_packet.start)
    for block in iter(lambda: file.read(1 << 20), b""):
        for header in _TS_UNIT_START.finditer(block):
            number, has_adaptation = int.from_bytes(header[1], "big") & 0x1FFF, header[2][0] & 0x20
            payload = header.start() + 4 + (header[3][0] + 1 if has_adaptation else 0)
            if number not in read and _VIDEO_UNIT.match(block, payload):
                return True
    return False


def _mp4(file: _File) -> bool:
    at, kind, fragmented = 0, b"", False
    while len(header := file.read(at, 16)) >= 8:
        size, kind = struct.unpack_from(">I4s", header)
        if size == 1:
            size = int.from_bytes(header[8:].ljust(8, b"\xff"), "big")
        if size < 8:  # 0 is "to the end of the file".
            return False
        fragmented |= kind == b"moof"
        at += size
    if at > file.size:
        return kind in _MP4_BOXES
    return kind == b"moof" or (fragmented and any(header))


def _avi(file: _File) -> bool:
    """The outer sizes are passed over: a pipe leaves them unset, and small cameras miscount."""
    at = file.last_packet.start - 8
    while len(header := file.read(at, 8)) == 8:
        kind, size = struct.unpack("<4sI", header)
        if kind in (b"RIFF", b"LIST"):
            size = 4
        elif at + 8 + size > file.size:
            return bool(_AVI_CHUNK.fullmatch(kind))
        elif not kind.isalnum():
            return False
        at += 8 + size + size % 2
    return header[:1].isdigit()


def _matroska(file: _File) -> bool:
    at = 0
    while (header := file.read(at, 12)) and header[0] >= 0x10:
        id_bytes = 9 - header[0].bit_length()  # The leading zeros of a number give its length.
        element = int.from_bytes(header[:id_bytes], "big")
        size_bytes = 9 - header[id_bytes].bit_length() if len(header) > id_bytes else 1
        at += id_bytes + size_bytes
        unknown = (1 << 7 * size_bytes) - 1
        size = int.from_bytes(header[id_bytes : id_bytes + size_bytes], "big") & unknown
        if size != unknown:  # Or else its children follow, as in a file from a pipe.
            at += size
        if at > file.size:
            return element in _MATROSKA_PARTS
    return False


def _flv(file: _File) -> bool:
    at = file.last_packet.start
    while (header := file.read(at, 4)) and header[0] in _FLV_TAGS:
        at += 11 + int.from_bytes(header[1:], "big")
        if at > file.size:
            return True
        at += 4
    return False


def _transport_stream(file: _File) -> bool:
    # Some put four bytes before each packet, or sixteen after it.
    for stride, lead in ((188, 0), (192, 4), (204, 0)):
        at = file.last_packet.start + lead
        if all(file.read(at - back * stride, 1) == _TS_SYNC for back in range(3)):
            while file.read(at + stride, 1) == _TS_SYNC:
                at += stride
            return at + _TS_PACKET > file.size
    return False


def _program_stream(file: _File) -> bool:
    at = file.last_packet.start
    while (header := file.read(at, 14)).startswith(b"\0\0\1"):
        header = header.ljust(14, b"\0")
        if header[3] == 0xB9:  # The end code.
            at += 4
        elif header[3] == 0xBA:  # A pack's header, of MPEG-2 or MPEG-1.
            at += 14 + (header[13] & 7) if header[4] >> 6 == 1 else 12
        else:
            at += 6 + int.from_bytes(header[4:6], "big")
    return at > file.size


def _ogg(file: _File) -> bool:
    at, ended = file.last_packet.start, True
    while (header := file.read(at, 27 + 255)).startswith(b"OggS"):
        if len(header) < 27:
            return True
        ended = bool(header[5] & 4)
        at += 27 + header[26] + sum(header[27 : 27 + header[26]])
    return at > file.size or not ended


def _asf(file: _File) -> bool:
    data = int.from_bytes(file.read(16, 8), "little")
    _, found, properties = file.read(0, min(data, 1 << 20)).partition(_ASF_PROPERTIES)
    if not found or len(properties) < 80:
        return False
    size, flags, packet = struct.unpack_from("<24xQ40xII", properties)
    if not flags & 1:  # Or else it was written as a broadcast, with no size.
        return bool(size > file.size)
    left_over = (file.size - data - 50) % max(packet, 1)
    return file.read(file.size - left_over, 3) == _ASF_PACKET


def _nut(file: _File) -> bool:
    """Its sizes are in a code of the file's own, so the demuxer is offered one byte more."""
    index = file.size - int.from_bytes(file.read(file.size - 12, 8), "big")
    if file.read(index, 2) == b"NX":
        return False
    reached = 0
    with av.open(_Padded(file), "r", "nut") as container, suppress(av.FFmpegError):
        for packet in container.demux():
            reached = max(reached, (packet.pos or 0) + packet.size)
    return reached > file.size


class _Padded:
    """The file and one byte more, as a pipe."""

    def __init__(self, file: _File) -> None:
        self._file = file
        self._at = 0

    def read(self, count: int) -> bytes:
        data = b"\0" if self._at == self._file.size else self._file.read(self._at, count)
        self._at += len(data)
        return data


def _mxf(file: _File) -> bool:
    at = file.last_packet.start
    while (header := file.read(at, 25)).startswith(_MXF_KEY):
        if len(header) < 17:
            return True
        more = header[16] - 0x80  # From 0x80 on, it counts the bytes of the size.
        size = header[16] if more < 0 else int.from_bytes(header[17 : 17 + more], "big")
        at += 17 + max(more, 0) + size
    return at > file.size


def _y4m(file: _File) -> bool:
    return file.read(file.last_packet.stop, 1) == b"F"  # Of a frame that was not given.


def _dv(file: _File) -> bool:
    return file.last_packet.stop > file.size


def _gif(file: _File) -> bool:
    def palette(flags: int) -> int:
        return 6 << (flags & 7) if flags & 0x80 else 0

    at = file.last_packet.start or 13 + palette(file.read(10, 1)[0])
    while (header := file.read(at, 10))[:1] in (b"!", b","):  # An extension, or a picture.
        at += 2 if header[:1] == b"!" else 11 + palette(header[-1])
        while (size := file.read(at, 1)) > b"\0":
            at += 1 + size[0]
        at += 1
    return not header


def _jpegs(file: _File) -> bool:
    tail = file.read(file.last_packet.start, file.size)
    return tail.rfind(_JPEG_END) < max(tail.rfind(_JPEG_START), tail.rfind(_JPEG_SCAN))


def _multipart_jpegs(file: _File) -> bool:
    return _jpegs(file) or not _CLOSING_BOUNDARY.fullmatch(file.read(file.last_packet.stop, 1024))


_CHECKS: dict[str, Callable[[_File], bool]] = {
    "mov": _mp4,
    "avi": _avi,
    "matroska": _matroska,
    "flv": _flv,
    "mpegts": _transport_stream,
    "mpeg": _program_stream,
    "ogg": _ogg,
    "asf": _asf,
    "nut": _nut,
    "yuv4mpegpipe": _y4m,
    "mxf": _mxf,
    "dv": _dv,
    "gif": _gif,
    "mjpeg": _jpegs,
    "jpeg_pipe": _jpegs,
    "mpjpeg": _multipart_jpegs,
}
