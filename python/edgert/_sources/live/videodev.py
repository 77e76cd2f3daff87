"""The part of Linux's video capture interface that is used here."""

import ctypes
import fcntl
from ctypes import Structure, Union, c_char, c_long, c_uint8, c_uint32, c_ulong
from typing import Any, TypeVar

CAPTURE, CAPTURE_PLANES = 1, 9  # Buffer types.
CAN_CAPTURE, CAN_CAPTURE_PLANES, CAN_STREAM, HAS_OWN_CAPABILITIES = 0x1, 0x1000, 1 << 26, 1 << 31
MAPPED = 1  # The kind of memory.
PROGRESSIVE, WOVEN = 1, 4  # Orders of fields that make a whole picture.
SEPARATE_FIELDS = (2, 3, 5, 6, 7)  # Only the top or the bottom; one above the other; in turns.
DISCRETE = 1
DAMAGED, CLOCK_MASK, MONOTONIC = 0x40, 0xE000, 0x2000  # A buffer's flags.
MOST_PLANES = 8


def _words(names: str) -> list[tuple[str, Any]]:
    return [(name, c_uint32) for name in names.split()]


class Capability(Structure):
    _fields_ = (
        ("names", c_char * 80),
        *_words("version of_device of_node"),
        ("_", c_uint32 * 3),
    )


class FormatEntry(Structure):
    _fields_ = (
        *_words("index type flags"),
        ("description", c_char * 32),
        *_words("fourcc"),
        ("_", c_uint32 * 4),
    )


class SizeEntry(Structure):
    """Discrete: width and height. Otherwise the least, most and step of each."""

    _fields_ = (*_words("index fourcc type"), ("values", c_uint32 * 6), ("_", c_uint32 * 2))


class _OnePlane(Structure):
    _fields_ = _words(
        "width height fourcc field stride size colorspace private flags encoding quantization"
    )


class _PlaneFormat(Structure):
    _fields_ = (*_words("size stride"), ("_", c_uint32 * 3))


class _ManyPlanes(Structure):
    _fields_ = (
        *_words("width height fourcc field colorspace"),
        ("planes", _PlaneFormat * MOST_PLANES),
        *((name, c_uint8) for name in ("count", "flags", "encoding", "quantization")),
    )


class _Pixels(Union):
    _fields_ = (("one", _OnePlane), ("many", _ManyPlanes), ("_", c_char * 200), ("__", c_ulong))


class Format(Structure):
    _fields_ = (*_words("type"), ("pixels", _Pixels))


class Timing(Structure):
    _fields_ = (*_words("type capability mode seconds frames"), ("_", c_char * 184))


class BufferRequest(Structure):
    _fields_ = _words("count type memory capabilities flags")


class Plane(Structure):
    _fields_ = (*_words("used length"), ("place", c_ulong), *_words("start"), ("_", c_uint32 * 11))


class Buffer(Structure):
    """With several planes, `place` is the address of an array of Plane, and `length` its size."""

    _fields_ = (
        *_words("index type used flags field"),
        ("seconds", c_long),
        ("microseconds", c_long),
        ("_", c_uint32 * 4),
        *_words("sequence memory"),
        ("place", c_ulong),
        *_words("length reserved request"),
    )


_IN, _OUT = 1, 2
Call = tuple[int, int]  # Its number, and which way its argument goes.
QUERY_CAPABILITY: Call = (0, _OUT)
LIST_FORMAT: Call = (2, _IN | _OUT)
GET_FORMAT: Call = (4, _IN | _OUT)
SET_FORMAT: Call = (5, _IN | _OUT)
REQUEST_BUFFERS: Call = (8, _IN | _OUT)
QUERY_BUFFER: Call = (9, _IN | _OUT)
QUEUE: Call = (15, _IN | _OUT)
DEQUEUE: Call = (17, _IN | _OUT)
STREAM_ON: Call = (18, _IN)
STREAM_OFF: Call = (19, _IN)
GET_TIMING: Call = (21, _IN | _OUT)
SET_TIMING: Call = (22, _IN | _OUT)
LIST_SIZE: Call = (74, _IN | _OUT)

Argument = TypeVar("Argument", bound=Structure | c_uint32)


def ask(device: int, call: Call, argument: Argument) -> Argument:
    """Returns `argument`, as the driver has filled it in."""
    number, direction = call
    request = direction << 30 | ctypes.sizeof(argument) << 16 | ord("V") << 8 | number
    fcntl.ioctl(device, request, argument)
    return argument
