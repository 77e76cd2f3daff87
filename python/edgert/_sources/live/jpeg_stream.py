"""Finds the pictures in an MJPEG camera's bytes, by JPEG's own markers.

Cameras bend multipart in every way: the boundary comes after the picture or is not the one that was
announced, lengths are missing or wrong, and lines end as they like. So none of it is relied on.
"""

import re
from collections.abc import Iterator

_START = b"\xff\xd8\xff"
_START_OF_IMAGE, _END_OF_IMAGE, _FIRST_APPLICATION = 0xD8, 0xD9, 0xE0
# All but those that stand within a scan: stuffing, restarts and fill.
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd8-\xfe]")
_PART_HEADER = re.compile(rb"image/jp", re.IGNORECASE)
_LARGEST = 1 << 26  # Bytes of a picture, or between two.


class JpegStream:
    def __init__(self) -> None:
        self._bytes = bytearray()
        self._in_picture = False  # If so, it starts at the first byte.
        self._position = 0  # How far the bytes have been looked through.

    def add(self, data: bytes | bytearray) -> Iterator[bytes]:
        """Yields each picture that `data` ends, whole or not, and b"" for a part without one."""
        self._bytes += data
        while True:
            if not self._in_picture:
                start = self._bytes.find(_START, max(self._position - len(_START), 0))
                if start < 0:
                    self._position = len(self._bytes)
                    break
                yield from (b"" for _ in _PART_HEADER.findall(self._take(start))[1:])
                self._in_picture, self._position = True, 2
            if (end := self._find_end()) is None:
                break
            self._in_picture = False
            yield self._take(end)
        if len(self._bytes) > _LARGEST:
            self._take(len(self._bytes))
            self._in_picture = False
            yield b""

    def _take(self, count: int) -> bytes:
        taken = bytes(self._bytes[:count])
        del self._bytes[:count]
        self._position = 0
        return taken

    def _find_end(self) -> int | None:
        """A picture that was cut short ends where the next one starts."""
        data = self._bytes
        while marker := _MARKER.search(data, self._position):
            at = self._position = marker.start()
            if data[at + 1] == _END_OF_IMAGE:
                return at + 2
            if data[at + 1] == _START_OF_IMAGE:
                return at
            # A segment is skipped by its length, since it may hold a thumbnail or any other bytes.
            after = at + 2 + int.from_bytes(data[at + 2 : at + 4], "big")
            if max(after, at + 4) + len(_START) > len(data):
                return None
            is_table = data[at + 1] < _FIRST_APPLICATION
            overran = data[after] != 0xFF or (is_table and _PART_HEADER.search(data, at, after))
            if overran and (start := data.find(_START, at, after + len(_START))) >= 0:
                return start
            self._position = after
        self._position = max(self._position, len(data) - 1)
        return None
