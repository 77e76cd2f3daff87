"""Notices a missing H.264 frame by the numbers of those around it.

FFmpeg's decoder puts a copy in its place, and marks nothing that is decoded from that copy.
"""

import re
from collections.abc import Iterator
from contextlib import suppress

_SLICE, _KEY_SLICE, _SEQUENCE_PARAMETERS = 1, 5, 7  # Types of unit.
_PROFILES_WITH_CHROMA_FORMAT = (44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 244)
_START_CODE = re.compile(b"\0\0\1")
_HEAD = 512  # Bytes of a unit, which hold all that is read here.


class FrameNumbers:
    def __init__(self, extradata: bytes) -> None:
        self._width: int | None = None  # Of a frame's number, in bits. None: they tell nothing.
        self._reference: int | None = None  # The number of the latest frame that others may use.
        self._length_bytes = 0  # Before each unit, as in FLV and MP4. 0: start codes.
        if extradata[:1] == b"\1" and len(extradata) > 8:
            self._length_bytes = (extradata[4] & 3) + 1
            extradata = b"\0\0\1" + extradata[8:]
        self._read(_after_start_codes(extradata))

    def skips(self, packet: bytes) -> bool:
        """Takes each packet. True if a frame that it may refer to has not come."""
        return self._read(
            _after_lengths(packet, self._length_bytes)
            if self._length_bytes
            else _after_start_codes(packet)
        )

    def _read(self, units: Iterator[bytes]) -> bool:
        with suppress(ValueError):  # A broken header is the decoder's to report.
            for unit in filter(None, units):
                kind, is_reference = unit[0] & 0x1F, bool(unit[0] & 0x60)
                if kind == _SEQUENCE_PARAMETERS:
                    self._width = _number_width(_Bits(unit))
                elif kind in (_SLICE, _KEY_SLICE) and self._width:
                    bits, modulus = _Bits(unit), 1 << self._width
                    bits.skip_codes(3)  # Its first block, its type and its parameter set.
                    number, before = bits.fixed(self._width), self._reference
                    self._reference = number if is_reference else (number - 1) % modulus
                    return kind == _SLICE and before is not None and (number - before) % modulus > 1
        return False


def _after_start_codes(data: bytes) -> Iterator[bytes]:
    return (data[code.end() : code.end() + _HEAD] for code in _START_CODE.finditer(data))


def _after_lengths(data: bytes, length_bytes: int) -> Iterator[bytes]:
    at = length_bytes
    while at < len(data):
        yield data[at : at + _HEAD]
        at += int.from_bytes(data[at - length_bytes : at], "big") + length_bytes


class _Bits:
    """Those after a unit's first byte. Reading past their end raises ValueError."""

    def __init__(self, unit: bytes) -> None:
        self._bits = bin(int.from_bytes(b"\1" + unit[1:].replace(b"\0\0\3", b"\0\0"), "big"))
        self._at = len("0b1")

    def fixed(self, count: int) -> int:
        self._at += count
        return int(self._bits[self._at - count : self._at], 2)

    def code(self) -> int:
        """An unsigned Exp-Golomb number."""
        zeros = self._bits.index("1", self._at) - self._at
        return self.fixed(2 * zeros + 1) - 1

    def skip_codes(self, count: int) -> None:
        for _ in range(count):
            self.code()


def _number_width(bits: _Bits) -> int | None:
    """From a sequence parameter set (H.264, 7.3.2.1.1). None if it lets the numbers skip."""
    profile = bits.fixed(24) >> 16
    bits.skip_codes(1)
    if profile in _PROFILES_WITH_CHROMA_FORMAT:
        full_chroma = bits.code() == 3
        if full_chroma and bits.fixed(1):  # Planes that are coded apart have other slice headers.
            return None
        bits.skip_codes(2)
        if bits.fixed(2) & 1:
            for index in range(12 if full_chroma else 8):
                if bits.fixed(1):
                    _skip_scaling_list(bits, 16 if index < 6 else 64)
    width = bits.code() + 4
    order_type = bits.code()
    if order_type == 0:
        bits.skip_codes(1)
    elif order_type == 1:
        bits.fixed(1)
        bits.skip_codes(2)
        bits.skip_codes(bits.code())
    bits.skip_codes(1)
    return None if bits.fixed(1) or width > 16 else width


def _skip_scaling_list(bits: _Bits, size: int) -> None:
    scale = 8
    for _ in range(size):
        code = bits.code()
        scale = (scale + ((code + 1) // 2 if code % 2 else -code // 2)) % 256
        if scale == 0:
            return
